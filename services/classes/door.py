"""Admit people. Each admission locks its booking, so two phones cannot let one pass in twice."""

from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, lazyload

from gateways import clock
from models import Arrival, ClassDate, Line, Order
from models.database import db, id_of
from models.orders import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound
from rules.passes import as_printed, bare
from rules.wording import count
from services import timeline
from services.classes import rosters
from services.classes.rosters import Party, Row
from services.orders import orders

_WITH_CODE = (
    sa.select(Line)
    .where(sa.or_(Line.pass_code == sa.bindparam("code"), Line.barcode == sa.bindparam("barcode")))
    .options(joinedload(Line.order, innerjoin=True), lazyload(Line.seats))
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


def check_in(date: ClassDate, code: str, actor: Actor, scan_id: str | None = None) -> Answer:
    """A request repeated with the same `scan_id` gets the same answer, and is one arrival."""
    if not (lines := lines_with(code)):
        return Answer(Result.UNKNOWN)
    # An imported barcode can be on several seats of a booking, or on several dates.
    line = lines[0]
    if len(lines) > 1:
        line = max(
            lines, key=lambda each: (any(s.date_id == date.id for s in each.seats), each.is_valid)
        )
    line_ids, order = {each.id for each in lines}, line.order
    with orders.locked(order):
        party = _party(date, order)
        if rows := [row for row in party.rows if row.line.id in line_ids]:
            return _admit_one_of(rows, party, date, actor, scan_id)
        name = line.attendee or f"A guest of {order.buyer}"
        if not (elsewhere := [seat.date for seat in line.booked_seats]):
            return Answer(Result.VOID, name)
        upcoming = [each for each in elsewhere if each.ends_at > clock.now()] or elsewhere[-1:]
        return Answer(Result.WRONG_DATE, name, right_date=upcoming[0])


def admit_some(
    date: ClassDate, order: Order, number: int, actor: Actor, scan_id: str | None = None
) -> Answer:
    """Admit this many of a party, with no word of which."""
    with orders.locked(order):
        party = _party(date, order)
        if not party.rows:
            return Answer(Result.VOID, order.buyer)
        if not (
            admitted := sum(bool(scan_id) and each.scan_id == scan_id for each in party.arrivals)
        ):
            if not (admitted := min(number, party.waiting)):
                return Answer(Result.ALREADY_IN, order.buyer, party.rows[-1].arrival)
            for _ in range(admitted):
                _record(date, order, None, actor, scan_id)
        return Answer(Result.ADMITTED, f"{count(admitted, 'guest')} of {order.buyer}")


def undo(date: ClassDate, order: Order, arrival_id: int, actor: Actor) -> None:
    with orders.locked(order):
        arrival = db.session.get(Arrival, arrival_id)
        if arrival and (arrival.date_id, arrival.order_id) == (date.id, order.id):
            db.session.delete(arrival)
            timeline.record(order, TimelineKind.ADMISSION_UNDONE, actor, date.ref)


def lines_with(code: str) -> list[Line]:
    if not bare(code):
        return []
    return list(db.session.scalars(_WITH_CODE, {"code": as_printed(code), "barcode": bare(code)}))


def booking_on(date: ClassDate, public_id: str) -> Order:
    """The door reaches only the orders of its own date."""
    order = orders.by_id(public_id)
    if all(seat.date_id != date.id for seat in order.seats):
        raise NotFound("That booking is not for this date.")
    return order


def _party(date: ClassDate, order: Order) -> Party:
    return next(iter(rosters.parties(date, order)), Party(order, [], []))


def _admit_one_of(
    rows: list[Row], party: Party, date: ClassDate, actor: Actor, scan_id: str | None
) -> Answer:
    for row in rows:
        if scan_id and row.arrival and row.arrival.scan_id == scan_id:
            return Answer(Result.ADMITTED, row.label)
    # An arrival that named no seat only lies on this one, and moves along while there is room.
    unclaimed = [row for row in rows if not (row.arrival and row.arrival.seat_id)]
    if not unclaimed or not party.waiting:
        return Answer(Result.ALREADY_IN, rows[0].label, rows[0].arrival)
    _record(date, party.order, unclaimed[0], actor, scan_id)
    return Answer(Result.ADMITTED, unclaimed[0].label)


def _record(
    date: ClassDate, order: Order, row: Row | None, actor: Actor, scan_id: str | None
) -> None:
    arrival = Arrival(
        date_id=id_of(date), order_id=order.id, at=clock.now(), by=actor.name, scan_id=scan_id
    )
    arrival.seat_id = row.seat.id if row else None
    db.session.add(arrival)
    timeline.record(
        order, TimelineKind.ADMITTED, actor, f"{row.line.pass_code}" if row else "one of the party"
    )
