"""Dates, and how full they are."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Line, Order, ProductRow, Seat
from models.database import db
from models.states import OrderState, SeatState
from rules.errors import NotFound


@dataclass(frozen=True)
class Availability:
    ref: str
    product: str
    starts_at: datetime
    capacity: int
    taken: int
    held: int
    overdue: int  # held past their time, because the sweep has not come yet
    cancelled_at: datetime | None

    @property
    def sold(self) -> int:
        return self.taken - self.held

    @property
    def free(self) -> int:
        return self.capacity - self.taken

    @property
    def left(self) -> int:
        """What a buyer can try for: a checkout ends overdue holds itself."""
        return self.free + self.overdue


def get(ref: str) -> ClassDate:
    return get_all([ref])[ref]


def get_all(refs: Collection[str]) -> dict[str, ClassDate]:
    query = sa.select(ClassDate).where(ClassDate.ref.in_(refs))
    found = {date.ref: date for date in db.session.scalars(query)} if refs else {}
    if missing := sorted(set(refs) - found.keys()):
        raise NotFound(f"There is no date {missing[0]}.")
    return found


def upcoming() -> list[Availability]:
    return availability(ClassDate.starts_at > clock.now(), ClassDate.cancelled_at.is_(None))


def availability_of(ref: str) -> Availability:
    if not (found := availability(ClassDate.ref == ref)):
        raise NotFound(f"There is no date {ref}.")
    return found[0]


def availability(*conditions: sa.ColumnElement[bool]) -> list[Availability]:
    return [
        Availability(*row) for row in db.session.execute(availability_query().where(*conditions))
    ]


def availability_query() -> sa.Select[*tuple[Any, ...]]:
    """Its rows are the fields of Availability."""
    held = sa.select(sa.func.count(Seat.id)).where(
        Seat.date_id == ClassDate.id, Seat.state == SeatState.HELD
    )
    overdue = held.join(Seat.line).join(Line.order).where(hold_is_overdue())
    return (
        sa.select(ClassDate.ref, ProductRow.slug, ClassDate.starts_at, ClassDate.capacity)
        .add_columns(ClassDate.taken, held.scalar_subquery(), overdue.scalar_subquery())
        .join(ClassDate.product)
        .add_columns(ClassDate.cancelled_at)
        .order_by(ClassDate.starts_at, ClassDate.id)
    )


def hold_is_overdue() -> sa.ColumnElement[bool]:
    return sa.and_(Order.state == OrderState.PENDING, Order.hold_until <= clock.now())
