"""A date's roster: a row for every paid seat."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager

from models import Arrival, ClassDate, Grant, Line, Order, Seat, Shop
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.states import SeatState
from rules.roster import lay
from rules.search import matches
from rules.text import folded

_PAID_SEATS = (
    sa.select(Seat)
    .join(Seat.line)
    .where(Seat.state == SeatState.CONFIRMED)
    .options(contains_eager(Seat.line).joinedload(Line.grants))
    .order_by(Line.id)
)
_SEATS_OF_DATE = (
    _PAID_SEATS.join(Line.order)
    .where(Seat.date_id == sa.bindparam("date"))
    .options(contains_eager(Seat.line).contains_eager(Line.order))
)
_ARRIVALS_OF_DATE = (
    sa.select(Arrival, Order)
    .join(Order)
    .where(Arrival.date_id == sa.bindparam("date"), ARRIVAL_COUNTS)
    .order_by(Arrival.id)
)
_OF_THE_PARTY = (
    Line.order_id == sa.bindparam("order"),
    # "+ 0" keeps the planner off the date's index, which walks every seat of a large date.
    Seat.date_id + 0
    == sa.select(ClassDate.id).filter_by(ref=sa.bindparam("ref")).scalar_subquery(),
)
_ITS_FIRST_SEAT = (
    sa.select(sa.func.min(Seat.id))
    .join(Seat.line)
    .where(Seat.state == SeatState.CONFIRMED, *_OF_THE_PARTY)
    .correlate(None)
    .scalar_subquery()
)
# An arrival that names no seat is joined to the first, so that it comes once.
_ITS_ARRIVALS = sa.and_(
    Arrival.order_id == sa.bindparam("order"),
    Arrival.date_id + 0 == Seat.date_id,
    sa.func.coalesce(Arrival.seat_id, _ITS_FIRST_SEAT) == Seat.id,
    ARRIVAL_COUNTS,
)
_ONE_PARTY = (
    _PAID_SEATS.add_columns(Arrival).outerjoin(Arrival, _ITS_ARRIVALS).where(*_OF_THE_PARTY)
)


@dataclass(frozen=True)
class Row:
    seat: Seat
    number: int  # within its party
    arrival: Arrival | None

    @property
    def grant(self) -> Grant:
        return self.seat.line.grants[0]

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
        order = self.order
        of_seats = (text for row in self.rows for text in (row.line.attendee, row.line.pass_code))
        return not search or matches(search, order.buyer, order.email, order.public_id, *of_seats)


def parties(date: ClassDate) -> list[Party]:
    """Every party on the date, by its buyer's name."""
    seats, arrivals = defaultdict(list), defaultdict(list)
    for seat in db.session.scalars(_SEATS_OF_DATE, {"date": date.id}).unique():
        seats[seat.line.order].append(seat)
    for arrival, booking in db.session.execute(_ARRIVALS_OF_DATE, {"date": date.id}):
        arrivals[booking].append(arrival)
    bookings = sorted(
        seats.keys() | arrivals.keys(), key=lambda each: (folded(each.buyer), each.id)
    )
    return [_party(booking, seats[booking], arrivals[booking]) for booking in bookings]


def party_of(order: Order, ref: str) -> Party:
    """On one date, in one statement. It leaves out arrivals whose seats are no longer valid."""
    rows = db.session.execute(_ONE_PARTY, {"order": order.id, "ref": ref}).unique().all()
    seats = list(dict.fromkeys(seat for seat, _ in rows))
    arrivals = sorted((arrival for _, arrival in rows if arrival), key=lambda each: each.id)
    return _party(order, seats, arrivals)


def version(ref: str) -> tuple[object, ...]:
    """Changes whenever the date's roster does, and takes one statement."""
    return tuple(db.session.connection().execute(_version_query(), {"ref": ref}).one())


@cache
def _version_query() -> sa.Executable:
    date = sa.select(ClassDate.id).where(ClassDate.ref == sa.bindparam("ref")).scalar_subquery()
    seated = sa.and_(Seat.date_id == date, Seat.state == SeatState.CONFIRMED)
    with_seat = sa.select(Line.order_id).join(Line.seats).where(seated)
    came = sa.select(Arrival.order_id).where(Arrival.date_id == date)
    # Whatever is done to an order raises its version. Only a seat's leaving could go unseen.
    parts = (
        sa.select(Shop.edition),
        sa.select(sa.func.sum(Seat.id)).where(seated),
        sa.select(sa.func.sum(Order.version)).where(Order.id.in_(sa.union(with_seat, came))),
    )
    return sa.select(*(part.scalar_subquery() for part in parts))


def has_come(line: Line) -> bool:
    return any(
        row.arrival
        for seat in line.booked_seats
        for row in party_of(line.order, seat.date.ref).rows
        if row.seat is seat
    )


def _party(order: Order, seats: list[Seat], arrivals: list[Arrival]) -> Party:
    seated, extra = lay([seat.id for seat in seats], arrivals)
    rows = [Row(seat, number, seated.get(seat.id)) for number, seat in enumerate(seats, 1)]
    return Party(order, rows, extra)
