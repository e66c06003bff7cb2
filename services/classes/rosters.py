"""A date's roster: a row for every paid seat."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, lazyload

from models import Arrival, ClassDate, Line, Order, Seat, Shop, TimelineEntry
from models.database import db, id_of
from models.states import SeatState
from rules.roster import lay
from rules.text import folded


@dataclass(frozen=True)
class Row:
    seat: Seat
    number: int  # within its party
    arrival: Arrival | None

    @property
    def line(self) -> Line:
        return self.seat.line

    @property
    def order(self) -> Order:
        return self.seat.line.order

    @property
    def label(self) -> str:
        """An unnamed seat never goes under the buyer's own name."""
        return self.line.attendee or f"Guest {self.number} of {self.order.buyer}"


@dataclass(frozen=True)
class Party:
    order: Order
    rows: list[Row]
    # Arrivals beyond its valid seats: imported that way, or refunded after they came in.
    extra: list[Arrival]

    @property
    def waiting(self) -> int:
        return sum(row.arrival is None for row in self.rows)

    @property
    def arrivals(self) -> list[Arrival]:
        return [row.arrival for row in self.rows if row.arrival] + self.extra

    @property
    def arrived(self) -> int:
        return len(self.arrivals)

    def matches(self, search: str) -> bool:
        of_seats = (f"{row.line.attendee or ''} {row.line.pass_code}" for row in self.rows)
        known_as = folded(
            " ".join([self.order.buyer, self.order.email, self.order.public_id, *of_seats])
        )
        return all(word in known_as for word in folded(search).split())


def parties(date: ClassDate, order: Order | None = None) -> list[Party]:
    """Every party on the date by its buyer's name, or just that of `order`."""
    confirmed, came = _queries(of_one_order=order is not None)
    values = {"date": id_of(date), "order": order and id_of(order)}
    seats, arrivals = defaultdict(list), defaultdict(list)
    for seat in db.session.scalars(confirmed, values):
        seats[seat.line.order].append(seat)
    for arrival, booking in db.session.execute(came, values):
        arrivals[booking].append(arrival)
    bookings = sorted(
        seats.keys() | arrivals.keys(), key=lambda each: (folded(each.buyer), each.id)
    )
    return [_party(booking, seats[booking], arrivals[booking]) for booking in bookings]


def version(ref: str) -> tuple[object, ...]:
    """Changes whenever the date's roster does, and takes one statement."""
    return tuple(db.session.connection().execute(_version_query(), {"ref": ref}).one())


@cache
def _version_query() -> sa.Executable:
    date = sa.select(ClassDate.id).where(ClassDate.ref == sa.bindparam("ref")).scalar_subquery()
    seated = sa.and_(Seat.date_id == date, Seat.state == SeatState.CONFIRMED)
    with_seat = sa.select(Line.order_id).join(Line.seats).where(seated)
    came = sa.select(Arrival.order_id).where(Arrival.date_id == date)
    # Whatever is done to an order adds to its timeline. Only a seat's leaving could go unseen.
    history = TimelineEntry.order_id.in_(sa.union(with_seat, came))
    parts = (
        sa.select(Shop.edition),
        sa.select(sa.func.sum(Seat.id)).where(seated),
        sa.select(sa.func.sum(TimelineEntry.id)).where(history),
    )
    return sa.select(*(part.scalar_subquery() for part in parts))


def has_come(line: Line) -> bool:
    return any(
        row.arrival
        for seat in line.booked_seats
        for party in parties(seat.date, line.order)
        for row in party.rows
        if row.seat is seat
    )


@cache
def _queries(*, of_one_order: bool) -> tuple[sa.Select[Seat], sa.Select[Arrival, Order]]:
    date, order = (sa.bindparam(name, type_=sa.Integer) for name in ("date", "order"))

    def wanted(date_id: Any, order_id: Any) -> sa.ColumnElement[bool]:
        # "+ 0" keeps the planner off the date's index, which walks every seat of a large date.
        return sa.and_(date_id + 0 == date, order_id == order) if of_one_order else date_id == date

    confirmed = (
        sa.select(Seat)
        .join(Seat.line)
        .join(Line.order)
        .where(wanted(Seat.date_id, Line.order_id), Seat.state == SeatState.CONFIRMED)
        .options(
            contains_eager(Seat.line).options(contains_eager(Line.order), lazyload(Line.seats))
        )
        .order_by(Line.id)
    )
    came = sa.select(Arrival, Order).join(Order).where(wanted(Arrival.date_id, Arrival.order_id))
    return confirmed, came.order_by(Arrival.id)


def _party(order: Order, seats: list[Seat], arrivals: list[Arrival]) -> Party:
    seated, extra = lay([seat.id for seat in seats], arrivals)
    rows = [Row(seat, number, seated.get(seat.id)) for number, seat in enumerate(seats, 1)]
    return Party(order, rows, extra)
