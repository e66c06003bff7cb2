"""Admit people. Each admission locks its booking, so two phones cannot let one pass in twice."""

from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Grant, Line, Order, Seat, UndoneArrival
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.inserts import insert_unread
from models.states import GrantState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound
from rules.passes import as_printed, bare
from rules.wording import count
from services import locks, timeline
from services.catalogue import dates
from services.classes import rosters
from services.classes.rosters import Party, Row
from services.grants.passes import PASSES
from services.locks import LockedOrder, lock
from services.orders import orders

_HAS_CODE = sa.and_(
    Grant.kind == PASSES.name,
    sa.or_(Grant.code == sa.bindparam("scanned"), Grant.barcode == sa.bindparam("barcode")),
)
_IS_FOR_DATE = Line.seats.any(Seat.date.has(ref=sa.bindparam("ref")))
# An imported barcode can be on several seats of a booking, or on several dates.
_LIKELIEST_LINE = (
    sa.select(Line)
    .join(Line.grants)
    .where(_HAS_CODE)
    .order_by(_IS_FOR_DATE.desc(), (Grant.state == GrantState.VALID).desc(), Line.id)
    .limit(1)
)
_LOCK_ITS_ORDER = locks.locking_query(
    _LIKELIEST_LINE.with_only_columns(Line.order_id).scalar_subquery()
)


class Result(StrEnum):
    ADMITTED = "admitted"
    ALREADY_IN = "already_in"
    VOID = "void"
    WRONG_DATE = "wrong_date"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Answer:
    result: Result
    name: str = ""
    arrival: Arrival | None = None  # when already in
    right_date: ClassDate | None = None


def check_in(ref: str, code: str, actor: Actor, scan_id: str | None = None) -> Answer:
    """A request repeated with the same `scan_id` gets the same answer, and is one arrival."""
    printed, barcode = as_printed(code), bare(code)
    asked = {"ref": ref, "scanned": printed, "barcode": barcode or None}
    with locks.lock_found(_LOCK_ITS_ORDER, asked) as order:
        if order:
            party = rosters.party_of(order, ref)
            if rows := [
                row
                for row in party.rows
                if printed == row.grant.code or barcode == row.grant.barcode
            ]:
                return _admit_one_of(order, rows, party, actor, scan_id)
        dates.get(ref)  # which raises if it is the date that is unknown
        return _turn_away(db.session.scalar(_LIKELIEST_LINE, asked) if order else None)


def admit_some(
    date: ClassDate, order: Order, number: int, actor: Actor, scan_id: str | None = None
) -> Answer:
    """Admit this many of a party, with no word of which."""
    with lock(order) as locked:
        party = rosters.party_of(order, date.ref)
        if not party.rows:
            return Answer(Result.VOID, order.buyer)
        if not (
            admitted := sum(bool(scan_id) and each.scan_id == scan_id for each in party.arrivals)
        ):
            if not (admitted := min(number, party.waiting)):
                return Answer(Result.ALREADY_IN, order.buyer, party.rows[-1].arrival)
            for _ in range(admitted):
                _record(locked, date.id, None, actor, scan_id)
        return Answer(Result.ADMITTED, f"{count(admitted, 'guest')} of {order.buyer}")


def undo(date: ClassDate, order: Order, arrival_id: int, actor: Actor) -> None:
    theirs = sa.select(Arrival.id).filter_by(id=arrival_id, date_id=date.id, order_id=order.id)
    with lock(order) as locked:
        if db.session.scalar(theirs.where(ARRIVAL_COUNTS)):
            db.session.add(UndoneArrival(arrival_id=arrival_id, at=clock.now(), by=actor.name))
            timeline.record(locked, TimelineKind.ADMISSION_UNDONE, actor, date.ref)


def valid_pass(code: str) -> Line:
    """Only by our own code: an imported barcode may be easy to guess."""
    valid = sa.select(Grant).filter_by(kind=PASSES.name, code=code, state=GrantState.VALID)
    if (grant := db.session.scalar(valid)) is None:
        raise NotFound("This pass does not exist, or is no longer valid.")
    return grant.line


def booking_on(date: ClassDate, public_id: str) -> Order:
    """The door reaches only the orders of its own date."""
    order = orders.by_id(public_id)
    if all(seat.date_id != date.id for seat in order.seats):
        raise NotFound("That booking is not for this date.")
    return order


def _turn_away(line: Line | None) -> Answer:
    if line is None:
        return Answer(Result.UNKNOWN)
    name = line.attendee or f"A guest of {line.order.buyer}"
    if not (elsewhere := [seat.date for seat in line.booked_seats]):
        return Answer(Result.VOID, name)
    upcoming = [each for each in elsewhere if each.ends_at > clock.now()] or elsewhere[-1:]
    return Answer(Result.WRONG_DATE, name, right_date=upcoming[0])


def _admit_one_of(
    order: LockedOrder, rows: list[Row], party: Party, actor: Actor, scan_id: str | None
) -> Answer:
    for row in rows:
        if scan_id and row.arrival and row.arrival.scan_id == scan_id:
            return Answer(Result.ADMITTED, row.label)
    # An arrival that named no seat only lies on this one, and moves along while there is room.
    unclaimed = [row for row in rows if not (row.arrival and row.arrival.seat_id)]
    if not unclaimed or not party.waiting:
        return Answer(Result.ALREADY_IN, rows[0].label, rows[0].arrival)
    _record(order, unclaimed[0].seat.date_id, unclaimed[0], actor, scan_id)
    return Answer(Result.ADMITTED, unclaimed[0].label)


def _record(
    order: LockedOrder, date_id: int, row: Row | None, actor: Actor, scan_id: str | None
) -> None:
    who = {"order_id": order.id, "seat_id": row.seat.id if row else None, "by": actor.name}
    insert_unread(Arrival, date_id=date_id, at=clock.now(), scan_id=scan_id, **who)
    detail = f"{row.grant.code}" if row else "one of the party"
    timeline.record(order, TimelineKind.ADMITTED, actor, detail)
