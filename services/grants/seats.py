"""Seats, and each date's count of them. No other module changes either.

Dates are locked after the order and in order of id, so two carts with the same dates cannot
deadlock.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from models import ClassDate, Departure, Seat, WaitlistEntry
from models.database import db, rows_changed
from models.inserts import insert_all
from models.states import SeatState, WaitlistState, advance_each, advance_where
from services.grants import stock
from services.locks import LockedOrder

_WANTED, _FREE = sa.bindparam("wanted", type_=sa.Integer), ClassDate.capacity - ClassDate.taken
_HAS_ROOM = sa.and_(
    ClassDate.id == sa.bindparam("date"), _WANTED <= _FREE, ClassDate.cancelled_at.is_(None)
)
_NOBODY_WAITING_FITS = ~sa.exists().where(
    WaitlistEntry.date_id == ClassDate.id,
    WaitlistEntry.state == WaitlistState.WAITING,
    WaitlistEntry.seats <= _FREE - sa.bindparam("claim"),
)
# The guard against overselling: the check and the count are one statement.
_TAKE = sa.update(ClassDate).where(_HAS_ROOM).values(taken=ClassDate.taken + _WANTED)
_TAKE_AFTER_WAITLIST = _TAKE.where(_NOBODY_WAITING_FITS)
_COULD_TAKE = sa.select(ClassDate.id).where(_HAS_ROOM, _NOBODY_WAITING_FITS)


class DateFull(Exception):
    def __init__(self, date_id: int) -> None:
        self.date_id = date_id


def lock_dates(date_ids: Iterable[int]) -> Sequence[ClassDate]:
    query = sa.select(ClassDate).where(ClassDate.id.in_(set(date_ids))).order_by(ClassDate.id)
    # key_share: inserting a seat takes a weak lock on its date, which must not wait for this one.
    locked = query.with_for_update(of=ClassDate, key_share=True)
    return db.session.scalars(locked.execution_options(populate_existing=True)).all()


def hold(order: LockedOrder, new_seats: Iterable[Seat], claims: Mapping[int, int] | None) -> None:
    """Count new seats on their dates. If this raises DateFull, the caller must roll back.

    Free seats go to the waitlist first. `claims` has, by date id, how many this buyer may take
    ahead of it, since they held them before. With None, the waitlist is ignored.
    """
    for date_id, seats in _by_date(new_seats):
        _take(date_id, len(seats), None if claims is None else claims.get(date_id, 0))


def secure(order: LockedOrder, seats: Sequence[Seat]) -> set[int]:
    """Hold again any of these seats that were released, for a payment that has come late.

    If some dates have no room, it takes no seat at all, and returns the ids of those dates.
    """
    wanted = dict(_by_date(seat for seat in seats if seat.state is SeatState.RELEASED))
    if not wanted:
        return set()
    full = set()
    for date in lock_dates(wanted):
        asked = {"date": date.id, "wanted": len(wanted[date.id]), "claim": 0}
        if not db.session.scalar(_COULD_TAKE, asked):
            full.add(date.id)
    full |= stock.dates_without_room(seat for released in wanted.values() for seat in released)
    if not full:
        for date_id, released in wanted.items():
            _take(date_id, advance_each(released, SeatState.HELD), None)
    return full


def transfer(order: LockedOrder, seat: Seat, to: ClassDate, *, after_waitlist: bool) -> None:
    """Move a confirmed seat to another date. Raises DateFull, and the caller must roll back."""
    lock_dates([seat.date_id, to.id])
    _take(to.id, 1, 0 if after_waitlist else None)
    _free(seat.date_id, 1)
    db.session.add(Departure(line_id=seat.line_id, date_id=seat.date_id, date_was_cancelled=False))
    seat.date, seat.date_id = to, to.id


def confirm(order: LockedOrder, seats: Sequence[Seat]) -> None:
    advance_each(seats, SeatState.CONFIRMED)


def hold_for_lines(date_id: int, line_ids: Sequence[int]) -> Sequence[int]:
    """Create a held seat for each of many new lines, and give their ids."""
    _take(date_id, len(line_ids), None)
    return insert_all(
        Seat, [{"line_id": line, "date_id": date_id, "state": SeatState.HELD} for line in line_ids]
    )


def confirm_all(line_ids: Iterable[int]) -> None:
    advance_where(Seat, SeatState.CONFIRMED, Seat.line_id.in_(line_ids))


def release(order: LockedOrder, seats: Iterable[Seat]) -> None:
    """The count falls by the rows that really changed, so a second release changes nothing."""
    for date_id, on_date in _by_date(seats):
        if released := advance_each(on_date, SeatState.RELEASED):
            _free(date_id, released)


def _take(date_id: int, wanted: int, claim: int | None) -> None:
    statement, values = _TAKE, {"date": date_id, "wanted": wanted}
    if claim is not None and wanted > claim:
        statement = _TAKE_AFTER_WAITLIST
        values = values | {"claim": claim}
    if not rows_changed(statement, values):
        raise DateFull(date_id)


def _free(date_id: int, number: int) -> None:
    rows_changed(
        sa.update(ClassDate).where(ClassDate.id == date_id).values(taken=ClassDate.taken - number)
    )


def _by_date(seats: Iterable[Seat]) -> list[tuple[int, list[Seat]]]:
    grouped = defaultdict(list)
    for seat in seats:
        grouped[seat.date_id].append(seat)
    return sorted(grouped.items())
