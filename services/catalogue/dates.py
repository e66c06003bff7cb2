"""Dates, and how full they are."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import ClassDate, Line, Order, ProductRow, Seat, Shop, WaitlistEntry
from models.base import Moment
from models.catalogue import particulars_of
from models.database import db, read_rows
from models.states import OrderState, SeatState, WaitlistState
from rules.catalogue import Catalogue
from rules.errors import NotFound
from rules.language import gettext
from rules.products import Kind, Product

# Building a statement costs more than running it, so the busiest are built once.
_NOW = sa.bindparam("now", callable_=clock.now, type_=Moment)
_BY_REF = sa.select(ClassDate).where(ClassDate.ref == sa.bindparam("ref"))
_BY_REFS = sa.select(ClassDate).where(ClassDate.ref.in_(sa.bindparam("refs")))
_SIBLING = aliased(ClassDate)

# A date's own teacher, or else its product's.
TEACHER = sa.func.coalesce(sa.func.nullif(ClassDate.teacher, ""), ProductRow.teacher)
_IS_TO_COME = sa.and_(ClassDate.starts_at > _NOW, ClassDate.cancelled_at.is_(None))
_IS_LISTED = ClassDate.unlisted == sa.false()
_IS_BOOKED_WHOLE = sa.or_(*(ProductRow.kind == kind for kind in Kind if kind.is_booked_whole))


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
    unlisted: bool
    smallest_waiting: int | None  # the size of the smallest party on its waitlist

    @property
    def sold(self) -> int:
        return self.taken - self.held

    @property
    def free(self) -> int:
        return self.capacity - self.taken

    @property
    def left(self) -> int:
        """The seats that a buyer can try for.

        Overdue holds count, since a checkout ends them. None is left while a party on the waitlist
        would fit.
        """
        left = self.free + self.overdue
        return 0 if self.smallest_waiting and self.smallest_waiting <= left else left

    def ends_at(self, shop: Catalogue) -> datetime:
        return self.starts_at + timedelta(minutes=shop.products[self.product].minutes or 0)

    def where(self, shop: Catalogue) -> str:
        return self.own_venue or shop.products[self.product].venue

    def who(self, shop: Catalogue) -> str:
        return self.own_teacher or shop.products[self.product].teacher

    def particulars(self, shop: Catalogue) -> str:
        return particulars_of(self.where(shop), self.who(shop))

    def when_and_where(self, shop: Catalogue) -> str:
        return ", ".join(filter(None, [shop.when(self.starts_at), self.particulars(shop)]))


def get(ref: str) -> ClassDate:
    if (date := find_all([ref]).get(ref)) is None:
        raise NotFound(gettext("There is no date %(ref)s.", ref=ref))
    return date


def find_all(refs: Collection[str]) -> dict[str, ClassDate]:
    """Cached in the session, since a cart's form, its price and its page all ask for them."""
    known: dict[str, ClassDate] = db.session.info.setdefault("dates", {})
    if unread := [ref for ref in refs if ref not in known or sa.inspect(known[ref]).expired]:
        for ref in unread:
            known.pop(ref, None)
        query = _BY_REF if len(unread) == 1 else _BY_REFS
        found = db.session.scalars(query, {"ref": unread[0], "refs": unread})
        known.update((date.ref, date) for date in found)
    return {ref: known[ref] for ref in refs if ref in known}


def upcoming(*conditions: sa.ColumnElement[bool], unlisted_too: bool = False) -> list[Availability]:
    """Those of these dates that can still be booked."""
    return _still_open(
        _upcoming_query().where(*conditions, sa.true() if unlisted_too else _IS_LISTED)
    )


def upcoming_among(refs: Collection[str]) -> list[Availability]:
    return _still_open(_among_query(), refs=list(refs))


def next_of(
    shop: Catalogue, slugs: Collection[str], most: int
) -> tuple[list[Availability], str | None]:
    """The shop's `most` soonest dates that can be booked, and each of these products' next.

    They are in order, and there may be more. A course's first date stands for it. If it finds any,
    it also returns the catalogue's edition, which the same statement reads.
    """
    if not (cutoffs := [each.cutoff_minutes for each in shop.on_sale if each.kind.has_dates]):
        return [], None
    surely_open = clock.now() + timedelta(minutes=max(cutoffs))
    wanted = {"surely_open": surely_open, "most": most}
    rows = read_rows(_next_query(tuple(slugs)), wanted)
    read = ((Availability(*fields), first) for *fields, first, _ in rows)
    found = [date for date, first in read if _is_open(first, date.cutoff_minutes)]
    return found, rows[0][-1] if rows else None


def starts_of(*conditions: sa.ColumnElement[bool]) -> list[datetime]:
    """The times at which these dates start, in order and once each. It counts no seats."""
    query = sa.select(ClassDate.starts_at).join(ClassDate.product).where(*conditions)
    return list(db.session.scalars(query.distinct().order_by(ClassDate.starts_at)))


def can_be_booked(classes: Iterable[Product]) -> sa.ColumnElement[bool]:
    """What `upcoming` asks of a date's time, for a query that has too many rows to read them all.

    It names each cut-off, since the two databases have no common way to add minutes to a time.
    """
    now, cutoffs = clock.now(), sorted({each.cutoff_minutes for each in classes})
    each_open = (
        (ProductRow.cutoff_minutes == minutes) & (_first_start() > now + timedelta(minutes=minutes))
        for minutes in cutoffs
    )
    return _IS_TO_COME & sa.or_(sa.false(), *each_open)


def _still_open(query: sa.Executable, **values: object) -> list[Availability]:
    rows = db.session.connection().execute(query, values)
    found = ((Availability(*fields), first) for *fields, first in rows)
    return [date for date, first in found if _is_open(first, date.cutoff_minutes)]


def _is_open(first_start: datetime, cutoff_minutes: int) -> bool:
    return first_start - timedelta(minutes=cutoff_minutes) > clock.now()


def booked_together(date: ClassDate) -> list[ClassDate]:
    """The dates that are booked together with this one, in order. The first stands for them all."""
    return (
        (of_product(date.product.slug) or [date]) if date.product.kind.is_booked_whole else [date]
    )


def of_product(slug: str) -> list[ClassDate]:
    query = sa.select(ClassDate).where(
        ClassDate.product.has(slug=slug), ClassDate.cancelled_at.is_(None)
    )
    return list(db.session.scalars(query.order_by(ClassDate.starts_at)))


def to_come(*conditions: sa.ColumnElement[bool]) -> list[ClassDate]:
    query = sa.select(ClassDate).where(_IS_TO_COME, *conditions)
    return list(db.session.scalars(query.order_by(ClassDate.starts_at, ClassDate.id)))


def availability_of(ref: str) -> Availability:
    if not (found := _read(_one_query(), ref=ref)):
        raise NotFound(gettext("There is no date %(ref)s.", ref=ref))
    return found[0]


def availability(
    *conditions: sa.ColumnElement[bool], most: int | None = None
) -> list[Availability]:
    return _read(availability_query().where(*conditions).limit(most))


def on_day_from(midnight: datetime) -> sa.ColumnElement[bool]:
    day_after = midnight + timedelta(days=1)
    return sa.and_(ClassDate.starts_at >= midnight, ClassDate.starts_at < day_after)


def _read(query: sa.Executable, **values: str) -> list[Availability]:
    return [Availability(*row) for row in db.session.connection().execute(query, values)]


@cache
def _one_query() -> sa.Executable:
    return availability_query().where(ClassDate.ref == sa.bindparam("ref"))


@cache
def _first_start() -> sa.ColumnElement[datetime]:
    """The start by which booking closes: a course's first date, or else the date's own."""
    first = _starts_of_its_product().limit(1).scalar_subquery()
    return sa.case((_IS_BOOKED_WHOLE, first), else_=ClassDate.starts_at)


def _starts_of_its_product() -> sa.Select[datetime]:
    return (
        sa.select(_SIBLING.starts_at)
        .where(_SIBLING.product_id == ProductRow.id, _SIBLING.cancelled_at.is_(None))
        .order_by(_SIBLING.starts_at)
        .correlate(ProductRow)
    )


@cache
def _upcoming_query() -> sa.Select[*tuple[Any, ...]]:
    return availability_query().add_columns(_first_start()).where(_IS_TO_COME)


@cache
def _among_query() -> sa.Executable:
    return _upcoming_query().where(ClassDate.ref.in_(sa.bindparam("refs")))


@lru_cache(maxsize=64)
def _next_query(slugs: tuple[str, ...]) -> sa.Executable:
    """It finds the few ids first, so that the seats of no other date are counted.

    Each slug is a parameter of its own, since a list would have the SQL rewritten on every visit.
    """
    surely_open = sa.bindparam("surely_open", type_=Moment)
    on_offer = (
        sa.select(ClassDate.id)
        .join(ClassDate.product)
        .where(ProductRow.on_sale, _IS_LISTED, ClassDate.cancelled_at.is_(None))
        .correlate(None)
    )
    closing = on_offer.where(ClassDate.starts_at > _NOW, ClassDate.starts_at <= surely_open)
    soonest = (
        on_offer.where(ClassDate.starts_at > surely_open)
        .where(~_IS_BOOKED_WHOLE | (ClassDate.starts_at <= _first_start()))
        .order_by(ClassDate.starts_at, ClassDate.id)
        .limit(sa.bindparam("most"))
    )
    its_next = (
        _starts_of_its_product()
        .with_only_columns(_SIBLING.id)
        .where(_SIBLING.starts_at > surely_open, _SIBLING.unlisted == sa.false())
        .limit(1)
    )
    of_each = sa.select(its_next.scalar_subquery()).select_from(ProductRow).correlate(None)
    ids = sa.union_all(
        closing,
        soonest.subquery().select(),
        of_each.where(sa.or_(sa.false(), *(ProductRow.slug == slug for slug in slugs))),
    )
    with_edition = _upcoming_query().add_columns(sa.select(Shop.edition).scalar_subquery())
    return with_edition.where(ClassDate.id.in_(ids))


@cache
def availability_query() -> sa.Select[*tuple[Any, ...]]:
    """Its rows are the fields of Availability."""
    held = sa.select(sa.func.count(Seat.id)).where(
        Seat.date_id == ClassDate.id, Seat.state == SeatState.HELD
    )
    waiting = sa.select(sa.func.min(WaitlistEntry.seats)).where(
        WaitlistEntry.date_id == ClassDate.id, WaitlistEntry.state == WaitlistState.WAITING
    )
    overdue = held.join(Seat.line).join(Line.order).where(hold_is_overdue())
    return (
        sa.select(ClassDate.ref, ProductRow.slug, ClassDate.starts_at, ClassDate.capacity)
        .add_columns(ClassDate.taken, held.scalar_subquery(), overdue.scalar_subquery())
        .join(ClassDate.product)
        .add_columns(ClassDate.cancelled_at, _IS_BOOKED_WHOLE, ProductRow.cutoff_minutes)
        .add_columns(ClassDate.teacher, ClassDate.venue, ClassDate.unlisted)
        .add_columns(waiting.scalar_subquery())
        .order_by(ClassDate.starts_at, ClassDate.id)
    )


def hold_is_overdue() -> sa.ColumnElement[bool]:
    """Whether an order's hold has run out, though the sweep has not yet ended it."""
    return sa.and_(Order.state == OrderState.PENDING, Order.hold_until <= _NOW)
