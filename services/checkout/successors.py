"""Find the later order that has taken the place of an unpaid one."""

from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models import Attempt, Line, Order, Seat
from models.database import db
from models.orders import Channel
from models.states import UNPAID, AttemptState, OrderState
from rules.actors import BUYER, SWEEP
from rules.errors import UpstreamError
from rules.verdict import Reason
from services import locks
from services.checkout import checkout
from services.orders import orders

_LATER = aliased(Order)


def successor_of(order: Order) -> Order | None:
    """The order that has taken a cancelled one's place, if that is paid or can be.

    Anyone can type any email address, so a match by address counts only for a link that we sent.
    """
    later = orders.latest_try(order)
    if later.channel is Channel.LINK and later.reason is Reason.REPLACED and later.previous_id:
        bought = db.session.scalar(sa.select(bought_instead()).where(Order.id == later.previous_id))
        later = orders.by_id(bought) if bought else later
    is_for_the_same = order.reason is Reason.REPLACED or order.wants & later.wants
    is_another_order = later is not order and later.state is not OrderState.CANCELLED
    return later if is_another_order and is_for_the_same else None


@cache
def bought_instead() -> sa.ColumnElement[str]:
    """For a query of orders: the public id of an order by which its buyer has since paid."""
    return _later_for_the_same(_LATER.id >= Order.id, _LATER.paid_at.is_not(None))


@cache
def held_instead() -> sa.ColumnElement[str]:
    """For a query of orders: the public id of a later open link or hold for the same thing."""
    is_holding = sa.or_(_LATER.channel == Channel.LINK, _LATER.has_seats)
    is_open = _LATER.state.in_([OrderState.PENDING, OrderState.SETTLING])
    return _later_for_the_same(_LATER.id > Order.id, is_open, is_holding)


def _later_for_the_same(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[str]:
    """An order by the same buyer that has a product and date in common with this one."""
    line = aliased(Line)
    later_line = aliased(Line)
    seat = aliased(Seat)
    later_seat = aliased(Seat)
    shared = (
        sa.select(line.id)
        .join(later_line, later_line.product_id == line.product_id)
        .outerjoin(seat, seat.line_id == line.id)
        .outerjoin(later_seat, later_seat.line_id == later_line.id)
        .where(line.order_id == Order.id, later_line.order_id == _LATER.id)
        .where(line.parent_id.is_(None), later_line.parent_id.is_(None))
        .where(seat.date_id.is_not_distinct_from(later_seat.date_id))
        .correlate(Order, _LATER)
    )
    found = (
        sa.select(_LATER.public_id).where(*conditions, shared.exists()).correlate(Order).limit(1)
    )
    same_buyer = (
        sa.and_(_LATER.email == Order.email, Order.email != ""),
        _LATER.browser == Order.browser,
        _LATER.previous_id == Order.id,
    )
    return sa.func.coalesce(*(found.where(each).scalar_subquery() for each in same_buyer))


def withdraw_needless_links() -> None:
    for order_id in db.session.scalars(_needless()).all():
        with suppress(UpstreamError):  # the worker's next round finds it again
            checkout.withdraw(locks.read_by_id(order_id), SWEEP, Reason.REPLACED)


def withdraw_if_needless(link: Order) -> None:
    if link.previous_id and db.session.scalar(_needless().filter_by(id=link.id)):
        checkout.withdraw(link, BUYER, Reason.REPLACED)


@cache
def _needless() -> sa.Select[int]:
    """The ids of links that are still open, though their buyer has since paid another way."""
    link = aliased(Order)
    is_bought = sa.select(bought_instead()).select_from(Order).where(Order.id == link.previous_id)
    return sa.select(link.id).where(
        link.state.in_(UNPAID),
        link.channel == Channel.LINK,
        link.previous_id.is_not(None),
        link.is_offer == sa.false(),
        # One whose page is closing, or waits for a bank, is left to the sweep of attempts.
        ~link.attempts.any(Attempt.state.in_([AttemptState.CLOSING, AttemptState.PROCESSING])),
        is_bought.correlate(link).scalar_subquery().is_not(None),
    )
