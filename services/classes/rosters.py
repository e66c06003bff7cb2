"""A date's roster: a row for every paid seat."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager

from models import Arrival, ClassDate, Grant, Line, Order, Seat, Shop
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.lines import LINE_IS_VALID
from models.states import SeatState
from rules.roster import Sorted, sort
from rules.search import matches, terms_of
from rules.text import folded
from rules.wording import count
from services.catalogue import catalogue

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
)
_ONE_PARTY = (
    _PAID_SEATS.add_columns(Arrival, ARRIVAL_COUNTS)
    .outerjoin(Arrival, _ITS_ARRIVALS)
    .where(*_OF_THE_PARTY)
)

_SHORTEST_CODE_OF_LETTERS = 5


@dataclass(frozen=True)
class Row:
    seat: Seat
    number: int | None  # within its party, unless it is the only seat
    arrival: Arrival | None  # of this very seat
    # It has an arrival, or its whole party is in.
    is_in: bool
    # Such as "2 of 4 in", when some of its party came by count and this may have been one of them.
    maybe_in: str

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
        """In a party, an unnamed seat is a numbered guest, so nobody is taken for the buyer."""
        buyer = self.order.buyer
        return self.line.attendee or (f"Guest {self.number} of {buyer}" if self.number else buyer)


@dataclass(frozen=True)
class Party:
    order: Order
    rows: list[Row]
    came: Sorted[Arrival]

    @property
    def waiting(self) -> int:
        return len(self.rows) - len(self.came.named) - len(self.came.counted)

    @property
    def arrivals(self) -> list[Arrival]:
        came = self.came
        return [*came.named.values(), *came.counted, *came.extra, *came.doubled]

    @property
    def arrived(self) -> int:
        return len(self.arrivals) - len(self.came.doubled)

    @property
    def troubles(self) -> list[str]:
        """Warnings for staff: passes that were used twice, and more arrivals than seats."""
        labels = {row.seat.id: row.label for row in self.rows}
        buyer = self.order.buyer
        said = [
            f"The pass of {labels.get(each.seat_id or 0, f'a guest of {buyer}')} was admitted "
            f"twice, the second time by {each.by}."
            for each in self.came.doubled
        ]
        if extra := self.came.extra:
            said.append(
                f"The party of {buyer} has {count(len(extra), 'arrival')} beyond its valid seats."
            )
        return said

    def matches(self, search: str) -> bool:
        order = self.order
        of_order = order.buyer, order.email, order.public_id, order.imported_as
        names = (row.line.attendee for row in self.rows)
        codes = [code for row in self.rows for code in (row.grant.code, row.grant.barcode)]
        # Codes are random, so a short name can turn up inside a stranger's.
        if all(
            term.isalpha() and len(term) < _SHORTEST_CODE_OF_LETTERS for term in terms_of(search)
        ):
            codes = []
        return not search or matches(search, *of_order, *names, *codes)


def parties(date: ClassDate) -> list[Party]:
    """Every party on the date, by its buyer's name."""
    return sorted(_parties(date.id), key=lambda each: (folded(each.order.buyer), each.order.id))


def whole_party(date_id: int, order: Order) -> Party:
    return next(iter(_parties(date_id, Order.id == order.id)), party(order, [], []))


def _parties(date_id: int, *which: sa.ColumnElement[bool]) -> list[Party]:
    seats, arrivals = defaultdict(list), defaultdict(list)
    for seat in db.session.scalars(_SEATS_OF_DATE.where(*which), {"date": date_id}).unique():
        seats[seat.line.order].append(seat)
    for arrival, booking in db.session.execute(_ARRIVALS_OF_DATE.where(*which), {"date": date_id}):
        arrivals[booking].append(arrival)
    return [party(each, seats[each], arrivals[each]) for each in seats.keys() | arrivals.keys()]


def party_for_scan(order: Order, ref: str) -> tuple[Party, list[Arrival]]:
    """In one statement: the party, and every scan of its valid seats, including undone ones."""
    rows = db.session.execute(_ONE_PARTY, {"order": order.id, "ref": ref}).unique().all()
    seats = list(dict.fromkeys(seat for seat, _, _ in rows))
    standing = [arrival for _, arrival, counts in rows if arrival and counts]
    return party(order, seats, standing), [arrival for _, arrival, _ in rows if arrival]


def version(ref: str) -> tuple[object, ...]:
    """A value that changes whenever the date's roster or walk-ins do. It takes one statement."""
    return tuple(db.session.connection().execute(_version_query(), {"ref": ref}).one())


@cache
def _version_query() -> sa.Executable:
    date = sa.select(ClassDate.id).where(ClassDate.ref == sa.bindparam("ref")).scalar_subquery()
    seated = sa.and_(Seat.date_id == date, Seat.state == SeatState.CONFIRMED)
    with_seat = sa.select(Line.order_id).join(Line.seats).where(Seat.date_id == date)
    with_seat = with_seat.join(Line.order).where(sa.or_(seated, Order.is_walk_in))
    came = sa.select(Arrival.order_id).where(Arrival.date_id == date)
    # Any change to an order raises its version. The sum of seat ids catches a seat that has moved
    # to another date, whose order is then no longer counted.
    parts = (
        sa.select(Shop.edition),
        sa.select(ClassDate.cancelled_at).filter_by(ref=sa.bindparam("ref")),
        sa.select(sa.func.sum(Seat.id)).where(seated),
        sa.select(sa.func.sum(Order.version + 1)).where(Order.id.in_(sa.union(with_seat, came))),
    )
    return sa.select(*(part.scalar_subquery() for part in parts))


def choices_on(date: ClassDate) -> dict[int, list[str]]:
    """The names of each line's variant and add-ons, by line id. Most classes have neither."""
    shop = catalogue.current()
    variants = {each.row_id: each.name for each in shop.products[date.product.slug].variants}
    found: dict[int, list[str]] = defaultdict(list)
    if any(variants.values()):
        seated = sa.select(Seat.line_id).filter_by(date_id=date.id, state=SeatState.CONFIRMED)
        theirs = sa.or_(Line.id.in_(seated), Line.parent_id.in_(seated))
        query = sa.select(sa.func.coalesce(Line.parent_id, Line.id), Line.variant_id)
        for line_id, variant_id in db.session.execute(
            query.where(theirs, LINE_IS_VALID).order_by(Line.id)
        ):
            found[line_id] += filter(None, [variants.get(variant_id)])
    return found


def name_on(line: Line) -> str:
    """The name to show for a pass that is not on the roster."""
    return line.attendee or f"A guest of {line.order.buyer}"


def has_come(line: Line) -> bool:
    return any(
        row.is_in
        for seat in line.booked_seats
        for row in party_for_scan(line.order, seat.date.ref)[0].rows
        if row.seat is seat
    )


def party(order: Order, seats: list[Seat], arrivals: list[Arrival]) -> Party:
    in_turn = sorted(arrivals, key=lambda each: (each.at.timestamp() if each.at else 0, each.id))
    came = sort({seat.id for seat in seats}, ((each.seat_id, each) for each in in_turn))
    inside = len(came.named) + len(came.counted)
    so_far = f"{inside} of {len(seats)} in" if came.counted else ""
    rows = []
    for number, seat in enumerate(seats, 1):
        is_in = seat.id in came.named or inside == len(seats)
        place = number if len(seats) > 1 else None
        rows.append(Row(seat, place, came.named.get(seat.id), is_in, "" if is_in else so_far))
    return Party(order, rows, came)
