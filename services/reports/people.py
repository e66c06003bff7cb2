"""The list of customers, and all that the shop knows of one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from models import (
    Balance,
    Customer,
    CustomerNote,
    Grant,
    Membership,
    MergedCustomer,
    Order,
    SentMail,
    Subscriber,
    TimelineEntry,
)
from models.database import db
from models.timeline import TimelineKind
from rules.search import terms_of
from rules.verdict import Reason
from services import locks
from services.customers import attendance, consent, customers, notes
from services.customers.attendance import Booking, Outcome
from services.grants import holdings, membership_state
from services.live_mode import counts_as_real
from services.reports.listing import Dates, Query, matching
from services.search import of_customers

MOST_SHOWN = 30  # of a person's orders, past classes and emails


class Row(NamedTuple):
    customer: Customer
    orders: int
    last_bought: datetime | None
    credits: int
    is_unsubscribed: bool


class Mail(NamedTuple):
    at: datetime
    subject: str


@dataclass(frozen=True)
class Person:
    customer: Customer
    former_emails: Sequence[str]
    orders: Sequence[Order]
    has_more_orders: bool
    coming: Sequence[Booking]
    past: Sequence[Booking]
    outcomes: Counter[Outcome]
    memberships: Sequence[Membership]
    packs: Sequence[Balance]
    gift_cards: holdings.HeldGiftCards
    licences: Sequence[tuple[Grant, int]]
    is_unsubscribed: bool
    subscriber: Subscriber | None
    notes: Sequence[CustomerNote]
    mail: Sequence[Mail]

    @property
    def credits(self) -> int:
        return holdings.usable_in(self.packs)


def listing(search: str, view: str) -> Query:
    theirs = Order.customer_id == Customer.id, counts_as_real()
    credits = holdings.usable_credits()
    last_bought = sa.select(sa.func.max(Order.paid_at)).where(*theirs).scalar_subquery()
    query = sa.select(
        Customer,
        sa.select(sa.func.count(Order.id)).where(*theirs).scalar_subquery(),
        last_bought,
        sa.cast(credits, sa.Integer),
        consent.IS_UNSUBSCRIBED,
    )
    for term in terms_of(search):
        merged = sa.select(MergedCustomer.customer_id).where(matching(term, MergedCustomer.email))
        # Read first, since a subquery after OR would have every customer looked at.
        by_former_address = Customer.id.in_(db.session.scalars(merged).all())
        query = query.where(sa.or_(of_customers(term), by_former_address))
    views = {"credits": credits > 0, "unsubscribed": consent.IS_UNSUBSCRIBED}
    query = query.where(views.get(view, sa.true()))
    dates: Dates = {"Added": Customer.created_at, "Last order": last_bought}
    return Query(query.order_by(Customer.id.desc()), Customer.id, Row, dates)


def person(customer: Customer) -> Person:
    emails, bookings = customers.emails_of(customer), attendance.of(customer)
    placed = sa.select(Order).where(
        Order.email.in_(emails), Order.reason.is_distinct_from(Reason.REPLACED)
    )
    placed = placed.options(*locks.FOR_LISTS).order_by(Order.id.desc()).limit(MOST_SHOWN + 1)
    orders = db.session.scalars(placed).all()
    return Person(
        customer=customer,
        memberships=membership_state.of_customer(customer.email),
        former_emails=emails[1:],
        orders=orders[:MOST_SHOWN],
        has_more_orders=len(orders) > MOST_SHOWN,
        coming=[each for each in bookings if each.outcome is Outcome.COMING],
        past=[each for each in bookings[::-1] if each.outcome is not Outcome.COMING][:MOST_SHOWN],
        outcomes=Counter(each.outcome for each in bookings),
        packs=holdings.credits(customer),
        gift_cards=holdings.gift_cards(customer, emails),
        licences=holdings.licences(customer),
        is_unsubscribed=consent.has_unsubscribed(customer.email),
        subscriber=db.session.scalar(sa.select(Subscriber).filter_by(email=customer.email)),
        notes=notes.of(customer),
        mail=_mail_to(emails),
    )


def _mail_to(emails: Sequence[str]) -> list[Mail]:
    entry = TimelineEntry
    their_orders = sa.select(Order.id).where(Order.email.in_(emails))
    of_orders = sa.select(entry.at, entry.detail).order_by(entry.id.desc())
    others = sa.select(SentMail.at, SentMail.subject).order_by(SentMail.id.desc())
    found = [
        Mail(*row)
        for query in (
            others.where(SentMail.email.in_(emails)),
            of_orders.where(entry.order_id.in_(their_orders), entry.what == TimelineKind.MAIL_SENT),
        )
        for row in db.session.execute(query.limit(MOST_SHOWN))
    ]
    return sorted(found, key=lambda mail: mail.at, reverse=True)[:MOST_SHOWN]
