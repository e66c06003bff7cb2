"""Find an order, lock it, and change the state of one that is not paid yet.

The `by_` functions raise NotFound, and the `with_` functions return None.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NewType

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, selectinload

from gateways import clock, logs
from models import Line, Order, WaitlistEntry
from models.database import db
from models.orders import Channel
from models.states import OrderState, WaitlistState, advance, advance_where
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import Invalid, NotFound
from rules.language import gettext
from rules.verdict import Reason
from services import locks, timeline
from services.context import absolute_url
from services.customers import customers
from services.grants import balances, codes, kinds, seats
from services.locks import LockedOrder
from services.orders import attempts

# An order whose dates and balances are locked too. Only `lock_dates_and_balances` makes one.
FullyLockedOrder = NewType("FullyLockedOrder", LockedOrder)

_BY_PUBLIC_ID = locks.query(Order.public_id == sa.bindparam("value"))
_BY_TOKEN = locks.query(Order.token == sa.bindparam("value")).options(joinedload(Order.receipts))
# These usually find nothing, so they ask only for an id, and read the order if there is one.
_ID_BY_BROWSER = sa.select(Order.id).where(Order.current_for == sa.bindparam("value"))
_ID_BY_REQUEST_KEY = sa.select(Order.id).where(Order.request_key == sa.bindparam("value"))
_ID_OF_NEXT_TRY = (
    sa.select(Order.id).where(Order.previous_id == sa.bindparam("value")).order_by(Order.id.desc())
)


def by_id(public_id: str) -> Order:
    return required(with_id(public_id))


def with_id(public_id: str, *, lines: bool = True) -> Order | None:
    return locks.read(_BY_PUBLIC_ID, {"value": public_id}, lines=lines)


def with_token(token: str) -> Order | None:
    return locks.read(_BY_TOKEN, {"value": token})


def with_row_id(row_id: int) -> Order | None:
    return db.session.get(Order, row_id)


def with_request_key(key: str) -> Order | None:
    return _if_any(_ID_BY_REQUEST_KEY, key)


def current_for(browser: str | None) -> Order | None:
    """The unpaid order that this browser's next checkout resumes or replaces."""
    return _if_any(_ID_BY_BROWSER, browser) if browser else None


def latest_try(order: Order) -> Order:
    """Follow a cancelled order through the orders that replaced it. It may be the last itself."""
    while order.state is OrderState.CANCELLED and (later := _if_any(_ID_OF_NEXT_TRY, order.id)):
        order = later
    return order


def line(line_id: int) -> Line:
    if (found := db.session.get(Line, line_id)) is None:
        raise NotFound(gettext("There is no such seat."))
    return found


def page_of(
    conditions: Sequence[sa.ColumnElement[bool]], after: Order | None, size: int
) -> Sequence[Order]:
    """A page of orders, newest first."""
    query = sa.select(Order).where(*conditions, *([Order.id < after.id] if after else []))
    query = query.options(*locks.FOR_LISTS, selectinload(Order.attempts))
    return db.session.scalars(query.order_by(Order.id.desc()).limit(size)).all()


def url_of(order: Order) -> str:
    return absolute_url(f"/orders/{order.token}")


def link_of(order: Order) -> str:
    """The URL to give the buyer: the pay page of a payment link, or else the order's own page."""
    return absolute_url(f"/pay/{order.token}") if order.channel is Channel.LINK else url_of(order)


def lock_dates_and_balances(order: LockedOrder) -> FullyLockedOrder:
    """Lock and reread the rows that this order shares with others."""
    if order.has_seats:
        seats.lock_dates(seat.date_id for seat in order.seats)
    balances.lock_all(order)
    return FullyLockedOrder(order)


@contextmanager
def lock_fully(order: Order) -> Iterator[FullyLockedOrder]:
    """A transaction that has locked the order, its dates and its balances."""
    with locks.lock(order) as locked:
        yield lock_dates_and_balances(locked)


def require_not_a_renewal(order: Order) -> None:
    """A renewal's order cannot be cancelled or extended by itself."""
    if order.is_unpaid_renewal:
        raise Invalid(
            gettext("This order renews a membership. Cancel or pause the membership instead.")
        )


def lapse(order: LockedOrder, actor: Actor) -> None:
    """End the hold and free the seats. Its payment page stays open, and its code reserved."""
    if advance(order, OrderState.LAPSED, next_check_at=order.closes_at, lapsed_at=clock.now()):
        kinds.release(order)
        timeline.record(order, TimelineKind.LAPSED, actor)


def start_settling(order: LockedOrder, actor: Actor) -> bool:
    """Mark an order whose seats are held as being paid. From here on they cannot lapse."""
    if moved := advance(order, OrderState.SETTLING, next_check_at=None, current_for=None):
        attempts.withdraw_active(order, actor)
    return moved


def cancel(order: LockedOrder, reason: Reason, actor: Actor) -> bool:
    """Give back its seats, code, credits and gift money. False if it cannot be cancelled."""
    lock_dates_and_balances(order)
    if not advance(
        order, OrderState.CANCELLED, reason=reason, next_check_at=None, current_for=None
    ):
        return False
    kinds.release(order)
    codes.release(order, reason)
    balances.restore(order, order.lines)
    balances.restore_money(order)
    attempts.withdraw_active(order, actor)
    if keeps_waitlist_place(order):
        theirs = WaitlistEntry.order_id == order.id
        advance_where(WaitlistEntry, WaitlistState.WAITING, theirs)
    timeline.record(order, TimelineKind.CANCELLED, actor, reason)
    return True


def keeps_waitlist_place(order: Order) -> bool:
    """Whether it was an open offer that ended only because one date of its course is cancelled."""
    is_ended_by_us = order.is_offer and order.reason is Reason.SOLD_OUT and not order.lapsed_at
    return is_ended_by_us and any(not seat.date.is_off(clock.now()) for seat in order.seats)


def change_email(order: LockedOrder, email: str) -> None:
    """Move the order to another address, and replace its link, passes and codes.

    Whoever reads the old address may have had those: from us, from the seller's app, or by signing
    in.
    """
    lock_dates_and_balances(order)
    if order.email:
        replace_token(order)
        kinds.replace_codes(order)
    order.uses_credits = False  # the new address is not proven
    customers.move_order(order, email)


def replace_token(order: LockedOrder) -> None:
    """Stop the order's old link from working, and the return links of its payment pages too."""
    order.token = secrets.token_urlsafe(24)
    for attempt in order.attempts:
        attempt.leads_to_order = False


def _if_any(its_id: sa.Select[int], value: str | int) -> Order | None:
    order_id = db.session.connection().scalar(its_id, {"value": value})
    return None if order_id is None else locks.read_by_id(order_id)


def required(order: Order | None) -> Order:
    if order is None:
        raise NotFound(gettext("There is no such order."))
    logs.order_id.set(order.public_id)
    return order
