"""Find what the shop holds about one person, and export it."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import (
    Balance,
    CartRow,
    Code,
    Customer,
    Line,
    Membership,
    MergedCustomer,
    Order,
    SentMail,
    SignIn,
    SignInLink,
    Subscriber,
    WaitlistEntry,
    WaitlistRequest,
)
from models.database import db, transaction
from models.states import OrderState
from rules.actors import Actor
from services import timeline
from services.catalogue import catalogue
from services.customers import attendance, customers, notes
from services.grants import balances, licences
from services.grants.gift_cards import GIFT_CARDS
from services.grants.public_membership import PublicMembership
from services.memberships import changes
from services.orders import consents
from services.orders.public_order import PublicOrder

# Tables whose rows are about nothing but the person.
PERSONAL_TABLES = (
    CartRow,
    Subscriber,
    SignIn,
    SignInLink,
    WaitlistEntry,
    WaitlistRequest,
    SentMail,
    MergedCustomer,
)
_NOT_EXPORTED = (
    "id",
    "secret",
    "back",
    "sent_by",
    "browser",
    "retrying",
    "has_corrections",
    "paid_order_id",
    "gift_card",
    "search_text",
    "indexed_at",
    "subject_id",
    "former_id",
    "customer_id",
)


def export(email: str, actor: Actor) -> dict[str, Any]:
    with transaction():
        timeline.note(actor, "Exported one person's details")
    customer, emails = customer_and_emails(email)

    def rows(model: Any) -> list[dict[str, Any]]:
        columns = [column for column in model.__table__.c if column.name not in _NOT_EXPORTED]
        return [
            dict(row)
            for row in db.session.execute(
                sa.select(*columns).where(model.email.in_(emails))
            ).mappings()
        ]

    others = {model.__tablename__: rows(model) for model in (Customer, Code, *PERSONAL_TABLES)}
    gifts = gifts_to(emails)
    others["gifts_to_them"] = [{"name": it.attendee, **it.answers} for it in gifts]
    others["balances_of_those_gifts"] = [_described_balance(it.balance) for it in gifts]
    others["notes"] = [
        {"at": it.at, "by": it.by, "text": it.text}
        for it in (notes.of(customer) if customer else [])
    ]
    others["attendance"] = [
        {"date": it.date.ref, "order": it.order_id, "seats": it.seats, "arrived": it.arrived}
        | {"outcome": it.outcome}
        for it in (attendance.of(customer) if customer else [])
    ]
    others["memberships"] = [_described_membership(it) for it in memberships_of(emails)]
    return {"email": email, "orders": [_described(order) for order in orders_of(emails)], **others}


def customer_and_emails(email: str) -> tuple[Customer | None, list[str]]:
    """Their customer record, if any, and their addresses, including those of merged records."""
    customer = customers.by_email(email)
    return customer, customers.emails_of(customer) if customer else [email]


def memberships_of(emails: Collection[str]) -> Sequence[Membership]:
    theirs = sa.select(Membership).where(Membership.email.in_(emails))
    return db.session.scalars(theirs.order_by(Membership.id)).all()


def _described_membership(membership: Membership) -> dict[str, Any]:
    return PublicMembership.of(membership).model_dump(mode="json") | {
        "name": membership.name,
        "plan": vars(membership.plan),
        "card": membership.card and membership.card.label,
        "history": [{"at": it.at, "what": it.what} for it in changes.history(membership)],
    }


def orders_of(emails: Collection[str]) -> list[Order]:
    """Their orders, and the unpaid tries that led to them, which may have a mistyped email."""
    found: list[Order] = []
    condition: sa.ColumnElement[bool] = Order.email.in_(emails)
    while more := db.session.scalars(sa.select(Order).where(condition)).all():
        found += more
        earlier = {order.previous_id for order in more} - {None, *(order.id for order in found)}
        condition = sa.and_(Order.id.in_(earlier), Order.state == OrderState.CANCELLED)
    return sorted(found, key=lambda order: order.id)


def gifts_to(emails: Collection[str]) -> Sequence[Line]:
    query = sa.select(Line).where(Line.gives == GIFT_CARDS.name).order_by(Line.id)
    return db.session.scalars(query.where(Line.answers["email"].as_string().in_(emails))).all()


def _described(order: Order) -> dict[str, Any]:
    return PublicOrder.of(order).model_dump(mode="json") | {
        "name": order.name,
        "billing": order.billing and vars(order.billing),
        "documents": [{"number": it.number, "to": it.addressee.text} for it in order.receipts],
        "consents": [
            {"at": it.at, "title": it.title, "text": consents.body_of(it)} for it in order.consents
        ],
        "placed_at": order.created_at,
        "visitor_country": order.country,
        "utm_source": order.utm_source,
        "utm_campaign": order.utm_campaign,
        "card_countries": [payment.card_country for payment in order.payments],
        "declines": [[decline.code, decline.card_country] for decline in order.declines],
        "lines": [
            {
                "title": line.title(catalogue.current()),
                "attendee": line.attendee,
                "answers": line.answers,
                "amount": line.amount,
                "devices": [it.device for grant in line.grants for it in licences.devices(grant)],
            }
            | ({"balance": _described_balance(line.balance)} if line.balance else {})
            for line in order.lines
        ],
        "timeline": [
            {"at": entry.at, "what": entry.what, "detail": entry.detail} for entry in order.timeline
        ],
    }


def _described_balance(balance: Balance | None) -> dict[str, Any]:
    """Gift money is in minor units of its currency. Credits have none."""
    if balance is None:
        return {}
    entries = [
        {"at": entry.at, "what": entry.why, "change": entry.change, "note": entry.note}
        for entry, _ in balances.history(balance)
    ]
    left = {"left": balance.usable_at(clock.now()), "currency": balance.currency}
    return left | {"expires": balance.grant.valid_until, "history": entries}
