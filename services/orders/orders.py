"""Find an order, lock it, and end it unpaid."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from gateways import clock, logs
from models import Line, Order, Payment
from models.database import db, id_of, transaction
from models.orders import Channel, TimelineKind
from models.states import OrderState, advance
from rules.actors import Actor
from rules.errors import NotFound
from rules.verdict import Reason
from services import timeline
from services.context import absolute_url
from services.grants import codes, credits, seats
from services.orders import attempts

_LOCK = sa.select(Order).where(Order.id == sa.bindparam("id")).with_for_update(key_share=True)


def by_id(public_id: str) -> Order:
    return _required(find(Order.public_id == public_id))


def by_token(token: str) -> Order:
    return _required(find(Order.token == token))


def line(line_id: int) -> Line:
    if (found := db.session.get(Line, line_id)) is None:
        raise NotFound("There is no such seat.")
    return found


def current_for(browser: str | None) -> Order | None:
    return find(Order.current_for == browser) if browser else None


def page_of(
    conditions: Sequence[sa.ColumnElement[bool]], after: Order | None, size: int
) -> Sequence[Order]:
    """Newest first."""
    query = sa.select(Order).where(*conditions, *([Order.id < after.id] if after else []))
    query = query.options(
        selectinload(Order.lines),
        selectinload(Order.attempts),
        selectinload(Order.payments).selectinload(Payment.refunds),
    )
    return db.session.scalars(query.order_by(Order.id.desc()).limit(size)).all()


def find(condition: sa.ColumnElement[bool]) -> Order | None:
    query = sa.select(Order).where(condition)
    return db.session.scalar(query.execution_options(populate_existing=True))


def url_of(order: Order) -> str:
    return absolute_url(f"/orders/{order.token}")


def link_of(order: Order) -> str:
    """The address to give the buyer."""
    return absolute_url(f"/pay/{order.token}") if order.channel is Channel.LINK else url_of(order)


@contextmanager
def locked(order: Order, *, rereading: bool = True) -> Iterator[None]:
    """A transaction in which this order, and all that belongs to it, is fresh and ours alone."""
    with transaction(rereading=rereading):
        logs.order_id.set(db.session.scalars(_LOCK, {"id": id_of(order)}).one().public_id)
        yield


def lock_belongings(order: Order) -> None:
    """Needs a locked order.

    Locks are taken in one sequence: order, dates, code or credits, series.
    """
    if order.has_seats:
        seats.lock_dates(seat.date_id for seat in order.seats)
    credits.lock_wallets(order)


def lapse(order: Order, actor: Actor) -> None:
    """Needs a locked order. Its page stays open, and its code reserved."""
    if advance(order, OrderState.LAPSED, next_check_at=order.closes_at, lapsed_at=clock.now()):
        seats.release(order.seats)
        timeline.record(order, TimelineKind.LAPSED, actor)


def start_settling(order: Order, actor: Actor) -> bool:
    """Needs a locked order whose seats are held. From here on they cannot lapse."""
    if moved := advance(order, OrderState.SETTLING, next_check_at=None, current_for=None):
        attempts.withdraw_live(order, actor)
    return moved


def cancel(order: Order, reason: Reason, actor: Actor) -> bool:
    """Needs a locked order."""
    # First, since changing a unique column blocks an edit that holds a date and names this order.
    lock_belongings(order)
    if not advance(
        order, OrderState.CANCELLED, reason=reason, next_check_at=None, current_for=None
    ):
        return False
    seats.release(order.seats)
    codes.release(order, reason)
    credits.restore(order.lines)
    attempts.withdraw_live(order, actor)
    timeline.record(order, TimelineKind.CANCELLED, actor, reason)
    return True


def _required(order: Order | None) -> Order:
    if order is None:
        raise NotFound("There is no such order.")
    logs.order_id.set(order.public_id)
    return order
