"""Bring in a date's or a course's bookings from another system: all of them, or none."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from models import ClassDate
from models.database import refresh_statistics, transaction
from rules.actors import Actor
from rules.errors import SoldOut
from rules.importing.booking_changes import Comparison, Earlier, compare
from rules.importing.bookings import Booking, bookings_of
from rules.importing.layout import Answers
from rules.importing.review import Review, review
from rules.importing.tables import Table
from rules.text import folded
from rules.wording import count
from services import timeline
from services.catalogue import catalogue, dates
from services.customers import customers
from services.grants import seats
from services.imports import earlier, writing

_CHUNK = 2000

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Plan:
    date: ClassDate
    review: Review
    comparison: Comparison
    # The new bookings that have no open question.
    bookings: list[Booking]
    imported_before: int

    @property
    def seats(self) -> int:
        return sum(len(booking.places) for booking in self.bookings)

    @property
    def summary(self) -> str:
        unnamed = sum(not place.name for booking in self.bookings for place in booking.places)
        arrivals = sum(len(booking.arrivals) for booking in self.bookings)
        return (
            f"{count(len(self.bookings), 'booking')}, {count(self.seats, 'seat')} ({unnamed} "
            f"unnamed) and {count(arrivals, 'arrival')}"
        )

    @property
    def fingerprint(self) -> str:
        """A digest of what it would import, to check that this is what staff were shown."""
        said = [(each.name, each.email, each.places, each.arrivals) for each in self.bookings]
        return hashlib.sha256(repr(said).encode()).hexdigest()

    def require_ready(self) -> None:
        self.require_room()
        self.review.require_settled()

    def require_room(self) -> None:
        if self.date.cancelled_at:
            raise SoldOut(f"{self.date.ref} is cancelled.")
        for date in dates.booked_together(self.date):
            if self.seats > date.capacity - date.taken:
                raise SoldOut(
                    f"The file has {count(self.seats, 'new seat')}, but {date.ref} has "
                    f"{date.capacity - date.taken} free, of {date.capacity}."
                )


def plan(
    date: ClassDate, table: Table, answers: Answers, progress: Progress = lambda _: None
) -> Plan:
    before, zone = earlier.imported(date), catalogue.current().timezone
    seen = review(table, answers, {folded(each.name) for each in before})
    possible = [row for row in seen.rows if not row.is_out]
    left_out = [row for row in seen.rows if before and row.is_out]
    comparison = compare(
        bookings_of(possible, table.source, zone, progress),
        bookings_of(left_out, table.source, zone),
        before,
    )
    _look_for_namesakes(comparison.new, earlier.booked_otherwise(date))
    _make_digests_unique(comparison.new, before)
    settled = [each for each in comparison.new if all(row.comes_in for row in each.rows)]
    return Plan(date, seen, comparison, settled, len(before))


def _look_for_namesakes(new: list[Booking], booked: dict[str, str]) -> None:
    """Doubt a row whose person has also booked in this shop.

    Two rows with one name only get a note, since they are two bookings.
    """
    names = set()
    for booking in new:
        name = folded(booking.name)
        for row in booking.rows:
            if order := booked.get(folded(row.name)) or booked.get(booking.email):
                row.doubts.append(f"they may have a seat already, in order {order}")
        if name and name in names:
            booking.rows[0].notes.append("another row has this name")
        names.add(name)


def _make_digests_unique(new: list[Booking], before: list[Earlier]) -> None:
    """Give each new booking an unused digest.

    A row that was added above another with the same number and address would otherwise take the
    digest of that other.
    """
    taken = {each.digest for each in before}
    for booking in new:
        while booking.digest in taken:
            booking.turn += len(before)
        taken.add(booking.digest)


def carry_out(
    planned: Plan,
    actor: Actor,
    progress: Progress = lambda _: None,
    then: Callable[[Plan], None] = lambda _: None,
) -> Plan:
    """Returns what was really imported, which is less if someone else has just done it.

    `then` runs in the same transaction.
    """
    date, seen = planned.date, planned.review
    with transaction():
        locked = seats.lock_dates(each.id for each in [date, *dates.booked_together(date)])
        if earlier.how_many(date) != planned.imported_before:
            planned = plan(date, seen.table, seen.answers)
        planned.review.require_settled()
        planned.require_room()
        bookings, still_on = planned.bookings, [each for each in locked if not each.cancelled_at]
        customers.create_imported({each.email: each.name or None for each in reversed(bookings)})
        for start in range(0, len(bookings), _CHUNK):
            writing.write(date, still_on, bookings[start : start + _CHUNK], actor)
            progress(min(1, (start + _CHUNK) / len(bookings)))
        if bookings:
            timeline.note(actor, f"Imported {planned.summary} into {date.ref}")
        then(planned)
    if planned.seats >= _CHUNK:
        refresh_statistics()
    return planned
