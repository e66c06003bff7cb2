"""Dates, and how full they are."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import ClassDate, Line, Order, ProductRow, Seat, Waiter
from models.base import Moment
from models.database import db
from models.states import OrderState, SeatState, WaitState
from rules.catalogue import Kind
from rules.errors import NotFound

# Building a statement costs more than running it, so the busiest are built once.
_NOW = sa.bindparam("now", callable_=clock.now, type_=Moment)
_BY_REFS = sa.select(ClassDate).where(ClassDate.ref.in_(sa.bindparam("refs")))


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
    is_course: bool
    cutoff_minutes: int
    own_teacher: str
    own_venue: str
    smallest_waiting: int | None  # party on its waitlist

    @property
    def sold(self) -> int:
        return self.taken - self.held

    @property
    def free(self) -> int:
        return self.capacity - self.taken

    @property
    def left(self) -> int:
        """What a buyer can try for: a checkout ends overdue holds itself."""
        left = self.free + self.overdue
        return 0 if self.smallest_waiting and self.smallest_waiting <= left else left

    @property
    def closes_at(self) -> datetime:
        return self.starts_at - timedelta(minutes=self.cutoff_minutes)


def get(ref: str) -> ClassDate:
    if (date := find_all([ref]).get(ref)) is None:
        raise NotFound(f"There is no date {ref}.")
    return date


def find_all(refs: Collection[str]) -> dict[str, ClassDate]:
    return (
        {date.ref: date for date in db.session.scalars(_BY_REFS, {"refs": list(refs)})}
        if refs
        else {}
    )


def upcoming() -> list[Availability]:
    """The dates that can still be booked.

    A course is there whole or, once it has closed, not at all.
    """
    found, now = _read(_upcoming_query()), clock.now()
    closed_courses = {date.product for date in found if date.closes_at <= now and date.is_course}
    return [date for date in found if date.closes_at > now and date.product not in closed_courses]


def sessions(date: ClassDate) -> list[ClassDate]:
    """The dates that are booked together with this one, in order. The first stands for them all."""
    return (of_product(date.product.slug) or [date]) if date.product.kind is Kind.COURSE else [date]


def of_product(slug: str) -> list[ClassDate]:
    query = sa.select(ClassDate).where(
        ClassDate.product.has(slug=slug), ClassDate.cancelled_at.is_(None)
    )
    return list(db.session.scalars(query.order_by(ClassDate.starts_at)))


def availability_of(ref: str) -> Availability:
    if not (found := _read(_one_query(), ref=ref)):
        raise NotFound(f"There is no date {ref}.")
    return found[0]


def availability(*conditions: sa.ColumnElement[bool]) -> list[Availability]:
    return _read(availability_query().where(*conditions))


def _read(query: sa.Executable, **values: str) -> list[Availability]:
    return [Availability(*row) for row in db.session.connection().execute(query, values)]


@cache
def _one_query() -> sa.Executable:
    return availability_query().where(ClassDate.ref == sa.bindparam("ref"))


@cache
def _upcoming_query() -> sa.Executable:
    sibling = aliased(ClassDate)
    begun = sa.exists().where(
        sibling.product_id == ClassDate.product_id,
        sibling.starts_at <= _NOW,
        sibling.cancelled_at.is_(None),
    )
    is_begun_course = sa.and_(ProductRow.kind == Kind.COURSE, begun)
    return availability_query().where(
        ClassDate.starts_at > _NOW, ClassDate.cancelled_at.is_(None), ~is_begun_course
    )


@cache
def availability_query() -> sa.Select[*tuple[Any, ...]]:
    """Its rows are the fields of Availability."""
    held = sa.select(sa.func.count(Seat.id)).where(
        Seat.date_id == ClassDate.id, Seat.state == SeatState.HELD
    )
    waiting = sa.select(sa.func.min(Waiter.seats)).where(
        Waiter.date_id == ClassDate.id, Waiter.state == WaitState.WAITING
    )
    overdue = held.join(Seat.line).join(Line.order).where(hold_is_overdue())
    return (
        sa.select(ClassDate.ref, ProductRow.slug, ClassDate.starts_at, ClassDate.capacity)
        .add_columns(ClassDate.taken, held.scalar_subquery(), overdue.scalar_subquery())
        .join(ClassDate.product)
        .add_columns(
            ClassDate.cancelled_at, ProductRow.kind == Kind.COURSE, ProductRow.cutoff_minutes
        )
        .add_columns(ClassDate.teacher, ClassDate.venue, waiting.scalar_subquery())
        .order_by(ClassDate.starts_at, ClassDate.id)
    )


def hold_is_overdue() -> sa.ColumnElement[bool]:
    return sa.and_(Order.state == OrderState.PENDING, Order.hold_until <= _NOW)
