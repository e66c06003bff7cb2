"""Admit people. Each admission locks its booking, so two phones cannot let one pass in twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Grant, Line, Order, Seat, UndoneArrival
from models.database import db
from models.inserts import insert_unread
from models.states import GrantState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound
from rules.passes import as_printed, bare
from rules.wording import count, spaced
from services import locks, timeline
from services.catalogue import catalogue, dates
from services.classes import rosters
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
    order: Order | None = None
    # The earlier arrival, if they are already in. None if their party was let in by count.
    arrival: Arrival | None = None
    right_date: ClassDate | None = None
    seat_id: int | None = None  # if just one was admitted


@dataclass(frozen=True)
class Entry:
    """One person of a party who is coming in."""

    scan_id: str | None
    seat_id: int | None  # None if they are counted in without a particular seat


def check_in(
    ref: str, code: str, actor: Actor, scan_id: str | None = None, at: datetime | None = None
) -> Answer:
    """A request repeated with the same `scan_id` gets the same answer, and is one arrival."""
    asked = {"ref": ref, "scanned": as_printed(code), "barcode": bare(code) or None}
    with locks.lock_found(_LOCK_ITS_ORDER, asked) as order:
        answer = order and _admit_pass(order, ref, code, actor, scan_id, at)
        if not answer:
            dates.get(ref)  # which raises if it is the date that is unknown
            answer = _turn_away(db.session.scalar(_LIKELIEST_LINE, asked) if order else None)
        if order and at and answer.result is not Result.ADMITTED:
            _note_refusal(
                order, f"{bare(code)[-40:]}, {_scanned(at)}: {spaced(answer.result)}", actor
            )
        return answer


def admit(date: ClassDate, order: Order, entries: Sequence[Entry], actor: Actor) -> Answer:
    """Admit as many of these people as the party has seats left for."""
    with lock(order) as locked:
        party = rosters.whole_party(date.id, order)
        known = scans_of(date, order)
        rows = {row.seat.id: row for row in party.rows}
        room = party.waiting
        admitted = [entry for entry in entries if entry.scan_id in known]
        free = {seat_id for seat_id, row in rows.items() if not row.is_in}
        for entry in entries:
            has_a_seat = entry.seat_id is None or entry.seat_id in free
            if room and has_a_seat and entry.scan_id not in known:
                row = rows.get(entry.seat_id or 0)
                record(locked, date.id, entry, actor, row.grant.code if row else None)
                admitted.append(entry)
                free.discard(entry.seat_id or 0)
                room -= 1
        first = (admitted or entries)[0].seat_id
        row = rows.get(first or 0)
        if row and len(admitted) == 1:
            return Answer(Result.ADMITTED, row.label, order, seat_id=first)
        if admitted:
            several = f"{count(len(admitted), 'guest')} of {order.buyer}"
            return Answer(Result.ADMITTED, several, order)
        if row or (rows and first is None):
            name, arrival = (row.label, row.arrival) if row else (order.buyer, None)
            return Answer(Result.ALREADY_IN, name, order, arrival)
        gone = (seat.line for seat in order.seats if first in (None, seat.id))
        return _turn_away(next(gone, None))


def undo(date: ClassDate, order: Order, key: str, actor: Actor, at: datetime) -> None:
    with lock(order) as locked:
        standing = rosters.whole_party(date.id, order).arrivals
        if arrival := next((each for each in standing if each.key == key), None):
            db.session.add(UndoneArrival(arrival_id=arrival.id, at=at, by=actor.name))
            timeline.record(locked, TimelineKind.ADMISSION_UNDONE, actor, date.ref)


def scans_of(date: ClassDate, order: Order) -> set[str | None]:
    """The ids of a party's scans, including undone ones, so that a resent scan stays undone."""
    query = sa.select(Arrival.scan_id).where(
        Arrival.order_id == order.id, Arrival.date_id + 0 == date.id
    )
    return set(db.session.scalars(query))


def record(
    order: LockedOrder,
    date_id: int,
    entry: Entry,
    actor: Actor,
    code: str | None,
    *,
    at: datetime | None = None,
    clash: str | None = None,
) -> None:
    """`at` is for a scan that was made earlier. `clash` is why the shop would have refused it."""
    who = {
        "order_id": order.id,
        "seat_id": entry.seat_id,
        "scan_id": entry.scan_id,
        "by": actor.name,
    }
    insert_unread(Arrival, date_id=date_id, at=at or clock.now(), clash=clash, **who)
    said = code or "one of the party", _scanned(at) if at else None, clash
    timeline.record(order, TimelineKind.ADMITTED, actor, ", ".join(filter(None, said)))


def valid_pass(code: str) -> Line:
    """Find a pass by our own code only, since an imported barcode may be easy to guess."""
    valid = sa.select(Grant).filter_by(kind=PASSES.name, code=code, state=GrantState.VALID)
    if (grant := db.session.scalar(valid)) is None:
        raise NotFound("This pass does not exist, or is no longer valid.")
    return grant.line


def booking_on(date: ClassDate, public_id: str) -> Order:
    """Door staff can reach only the orders that have a seat on this date."""
    order = orders.by_id(public_id)
    if all(seat.date_id != date.id for seat in order.seats):
        raise NotFound("That booking is not for this date.")
    return order


def _scanned(at: datetime) -> str:
    return f"scanned {catalogue.current().when(at)}"


def _note_refusal(order: LockedOrder, detail: str, actor: Actor) -> None:
    """Record that a scan made earlier is refused, since that person may have been let in."""
    if all(entry.detail != detail for entry in order.timeline):
        timeline.record(order, TimelineKind.SCAN_REFUSED, actor, detail)


def _turn_away(line: Line | None) -> Answer:
    if line is None:
        return Answer(Result.UNKNOWN)
    name = rosters.name_on(line)
    if not (elsewhere := [seat.date for seat in line.booked_seats]):
        return Answer(Result.VOID, name, line.order)
    upcoming = [each for each in elsewhere if each.ends_at > clock.now()] or elsewhere[-1:]
    return Answer(Result.WRONG_DATE, name, line.order, right_date=upcoming[0])


def _admit_pass(
    order: LockedOrder, ref: str, code: str, actor: Actor, scan_id: str | None, at: datetime | None
) -> Answer | None:
    """None if the code is not a valid pass for this date."""
    party, scans = rosters.party_for_scan(order, ref)
    printed, barcode = as_printed(code), bare(code)
    rows = [row for row in party.rows if printed == row.grant.code or barcode == row.grant.barcode]
    if not rows:
        return None
    repeated = {each.seat_id for each in scans if scan_id and each.scan_id == scan_id}
    if row := next((row for row in rows if row.seat.id in repeated), None):
        return Answer(Result.ADMITTED, row.label, order, seat_id=row.seat.id)
    if not (row := next((row for row in rows if not row.is_in), None)):
        return Answer(Result.ALREADY_IN, rows[0].label, order, rows[0].arrival)
    record(order, row.seat.date_id, Entry(scan_id, row.seat.id), actor, row.grant.code, at=at)
    return Answer(Result.ADMITTED, row.label, order, seat_id=row.seat.id)
