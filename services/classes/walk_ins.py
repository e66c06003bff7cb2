"""Seats that the door has sold, or is selling."""

from collections.abc import Sequence

import sqlalchemy as sa

from models import ClassDate, Line, Order, Seat
from models.database import db
from models.states import OrderState
from rules.errors import NotFound
from services import locks
from services.classes import door


def get(date: ClassDate, public_id: str) -> Order:
    """The door may show, take cash for or cancel only what it sold itself."""
    order = door.booking_on(date, public_id)
    if not order.is_walk_in:
        raise NotFound("That is not a walk-in.")
    return order


def unpaid(date: ClassDate) -> Sequence[Order]:
    """The date's unpaid walk-ins that still hold their seats."""
    on_date = sa.select(Line.order_id).join(Line.seats).where(Seat.date_id == date.id)
    query = sa.select(Order).filter_by(state=OrderState.PENDING, is_walk_in=True)
    query = query.where(Order.id.in_(on_date)).options(*locks.FOR_LISTS)
    return db.session.scalars(query.order_by(Order.id)).all()
