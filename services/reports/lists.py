"""The queries behind the dashboard's lists. Each loads all that its rows show."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, joinedload, selectinload

from gateways import clock
from models import (
    Balance,
    ClassDate,
    Code,
    Grant,
    Job,
    Line,
    News,
    Order,
    Payment,
    ProductRow,
    Reservation,
    Subscriber,
    TimelineEntry,
)
from models.codes import CodeState, state_of_code
from models.database import db
from models.jobs import JobKind
from models.orders import Channel
from models.states import BalanceState, JobState, OrderState
from rules.search import matches, terms_of
from services import locks
from services.catalogue import catalogue, dates
from services.checkout import successors
from services.reports.listing import Dates, Query, matching
from services.search import of_orders, of_timeline

_RECENT = timedelta(days=7)
_WITH_RETURNS = (selectinload(Payment.refunds), selectinload(Payment.disputes))
_WITH_CONTENTS = (*locks.FOR_LISTS, selectinload(Order.receipts), selectinload(Order.ledger))


def holds(search: str, view: str) -> Query:
    """Live ones are in the order that they were placed, so that extending one moves no row."""
    live = sa.and_(Order.state == OrderState.PENDING, Order.membership_id.is_(None))
    recent = Order.lapsed_at > clock.now() - _RECENT
    is_link = Order.channel == Channel.LINK
    views = {
        "checkouts": (sa.and_(live, Order.has_seats, ~is_link), Order.id),
        "links": (sa.and_(live, is_link), Order.id),
        "lapsed": (recent, Order.lapsed_at.desc()),
        "late": (
            sa.and_(
                Order.lapsed_at.is_not(None),
                Order.payments.any(Payment.created_at >= Order.lapsed_at),
            ),
            Order.lapsed_at.desc(),
        ),
    }
    condition, order_by = views.get(
        view, (sa.and_(live, sa.or_(Order.has_seats, is_link)), is_link)
    )
    query = sa.select(Order).where(condition, of_orders(search)).options(*_WITH_CONTENTS)
    dated: Dates = (
        {"Lapsed": Order.lapsed_at} if view in ("lapsed", "late") else {"Placed": Order.created_at}
    )
    return Query(query.order_by(order_by, Order.id), Order.id, dates=dated)


def orders(search: str, state: str) -> Query:
    query = sa.select(Order).where(of_orders(search)).options(*_WITH_CONTENTS)
    if state in list(OrderState):
        query = query.where(Order.state == state)
    dated: Dates = {"Placed": Order.created_at, "Paid": Order.paid_at}
    return Query(query.order_by(Order.id.desc()), Order.id, dates=dated)


def refusals(search: str, reason: str) -> Query:
    """Rows of (payment, the order that its buyer went on to pay for, one that they still can)."""
    query = (
        sa.select(Payment, successors.bought_instead(), successors.held_instead())
        .join(Payment.order)
        .where(Payment.returned_for.is_not(None), of_orders(search, Payment.order_id))
        .options(contains_eager(Payment.order), *_WITH_RETURNS)
        .options(contains_eager(Payment.order).selectinload(Order.attempts))
        .options(contains_eager(Payment.order).selectinload(Order.payments))
    )
    if reason:
        query = query.where(sa.cast(Payment.returned_for, sa.String) == reason)
    return Query(
        query.order_by(Payment.id.desc()),
        Payment.id,
        lambda *row: row,
        dates={"Refused": Payment.created_at},
    )


def code_activity(search: str, *, releases_only: bool) -> Query:
    query = (
        sa.select(Reservation)
        .join(Reservation.code)
        .outerjoin(Reservation.order)  # outer, so that SQLite never starts from the orders
        .where(of_orders(search, Reservation.order_id))
        .options(contains_eager(Reservation.code), contains_eager(Reservation.order))
    )
    if releases_only:
        query = query.where(Reservation.released_at.is_not(None))
    return Query(
        query.order_by(Reservation.changed_at.desc(), Reservation.id.desc()),
        Reservation.id,
        dates={"Released" if releases_only else "Used or released": Reservation.changed_at},
    )


def codes(search: str, state: str) -> Query:
    query = sa.select(Code).where(matching(search, Code.code, Code.email))
    if state in list(CodeState):
        query = query.where(state_of_code(clock.now()) == state)
    return Query(query.order_by(Code.id.desc()), Code.id, dates={"Issued": Code.created_at})


def gift_cards(search: str, *, in_use: bool) -> Query:
    query = sa.select(Balance).join(Balance.grant).join(Grant.line).join(Line.order)
    query = query.where(Balance.currency.is_not(None), of_orders(search, Line.order_id))
    if in_use:
        query = query.where(Balance.state == BalanceState.OPEN, Balance.balance > 0)
    its_order = contains_eager(Balance.grant).contains_eager(Grant.line).contains_eager(Line.order)
    disputes = its_order.selectinload(Order.payments).selectinload(Payment.disputes)
    return Query(
        query.options(disputes).order_by(Balance.id.desc()),
        Balance.id,
        dates={"Issued": Grant.valid_from},
    )


def class_dates(search: str, view: str) -> Query:
    query = dates.availability_query()
    for term in terms_of(search):
        named = [it.slug for it in catalogue.current().products.values() if matches(term, it.name)]
        query = query.where(sa.or_(ProductRow.slug.in_(named), matching(term, ClassDate.ref)))
    # A class stays among those to come until well after it has ended.
    is_past = ClassDate.starts_at < clock.now() - timedelta(hours=12)
    if view == "past":
        query = query.where(is_past).order_by(None).order_by(ClassDate.starts_at.desc())
    elif view != "all":
        query = query.where(~is_past)
    return Query(query, ClassDate.id, dates.Availability, dates={"Starts": ClassDate.starts_at})


def activity(search: str, *, people_only: bool) -> Query:
    entry = TimelineEntry
    query = sa.select(entry).where(of_timeline(search)).options(joinedload(entry.order))
    if people_only:
        query = query.where(entry.by_staff == sa.true())
    return Query(query.order_by(entry.id.desc()), entry.id, dates={"Happened": entry.at})


def app_events(search: str, *, undelivered: bool) -> Query:
    query = (
        sa.select(Job)
        .join(Job.order)
        .where(Job.kind == JobKind.APP_EVENT)
        .options(contains_eager(Job.order))
    )
    query = query.where(of_orders(search, Job.order_id))
    if undelivered:
        query = query.where(Job.state != JobState.DONE)
    return Query(query.order_by(Job.id.desc()), Job.id, dates={"Made": Job.created_at})


def subscribers(search: str, *, unsubscribed: bool) -> Query:
    query = sa.select(Subscriber).where(matching(search, Subscriber.email))
    if unsubscribed:
        query = query.where(Subscriber.unsubscribed_at.is_not(None))
    return Query(
        query.order_by(Subscriber.id.desc()), Subscriber.id, dates={"Asked": Subscriber.asked_at}
    )


def news(search: str) -> Query:
    query = sa.select(News).where(News.sent_at.is_not(None))
    if terms_of(search):
        # Subjects can have accents, and a shop writes few enough to read them all.
        each = query.join(News.product).with_only_columns(News.id, News.subject, ProductRow.name)
        rows = db.session.execute(each)
        query = query.where(News.id.in_(row.id for row in rows if matches(search, *row[1:])))
    query = query.order_by(News.sent_at.desc(), News.id.desc())
    return Query(query, News.id, dates={"Written": News.sent_at})
