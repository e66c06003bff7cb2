"""Turn a file's rows into bookings. Rows are never merged by name or email."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo

from rules.emails import clean_email
from rules.errors import Invalid
from rules.importing.booking_layout import ARRIVED
from rules.importing.layout import NO, YES
from rules.importing.rows import Row
from rules.passes import bare
from rules.text import NAME_LENGTH, folded
from rules.years import YEARS

_MOST_SEATS = 100_000
_PROGRESS_EVERY = 2000
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass
class Place:
    name: str | None
    barcode: str | None


@dataclass(frozen=True)
class Came:
    place: int | None  # None if the file does not say which of the booking's seats
    at: datetime | None


@dataclass(eq=False)
class Booking:
    reference: str
    number: str  # its reference or else its barcode, for comparing
    name: str
    email: str
    turn: int = 1  # among the file's bookings that have this number and person
    rows: list[Row] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    arrivals: list[Came] = field(default_factory=list)

    @property
    def digest(self) -> str:
        """Its order keeps this, to be recognised even after its email is corrected or erased."""
        said = f"{self.number} {self.email or folded(self.name)} {self.turn}"
        return hashlib.sha256(said.encode()).hexdigest()[:32]


def bookings_of(
    rows: Sequence[Row],
    source: str | None,
    zone: tzinfo,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Booking]:
    """Also writes on each row any fault or note that it finds there."""
    reader = _Reader(UTC if source == "Luma" else zone)
    for done, row in enumerate(rows, 1):
        reader.read(row)
        if done % _PROGRESS_EVERY == 0:
            progress(done / len(rows))
    return reader.bookings


def number_of(reference: str, barcode: str) -> str:
    return _identifier(reference).lstrip("0") or _identifier(barcode)


class _Reader:
    def __init__(self, zone: tzinfo) -> None:
        self.bookings: list[Booking] = []
        self._zone = zone
        self._by_reference: dict[str, Booking] = {}
        self._by_barcode: dict[str, Booking] = {}
        self._names: set[tuple[Booking, str]] = set()
        self._turns: Counter[str] = Counter()
        self._seats = 0

    def read(self, row: Row) -> None:
        booking, seats = self._booking_for(row), int(row.meanings.get("seats") or 1)
        self._seats += seats
        if self._seats > _MOST_SEATS:
            raise Invalid(f"The file has more than {_MOST_SEATS:,} seats.")
        barcode = _identifier(row.text_of("barcode")) or None
        if any(_ROUNDED.fullmatch(row.text_of(role)) for role in ("booking", "barcode")):
            row.fault = "a spreadsheet has rounded a long number in it, so use the original export"
        elif barcode and (other := self._by_barcode.setdefault(barcode, booking)) is not booking:
            row.fault = f"its barcode is also in row {other.rows[0].number}, of another booking"
        # A name repeated within a booking is the buyer's, standing in for guests that nobody named.
        is_new = row.name and (booking, folded(row.name)) not in self._names
        self._names.add((booking, folded(row.name)))
        own = range(len(booking.places), len(booking.places) + seats)
        booking.rows.append(row)
        booking.places += [
            Place(row.name if is_new and not n else None, barcode) for n in range(seats)
        ]
        # Only when a whole row has come is it known which seats did.
        came, at = _arrivals(row, seats), self._moment(row.text_of("arrived"))
        if came > seats:
            row.notes.append(f"it has {came} arrivals, which is more than its seats")
        named = own if came >= seats else range(0)
        booking.arrivals += [Came(place, at) for place in named]
        booking.arrivals += [Came(None, at)] * (came - len(named))

    def _booking_for(self, row: Row) -> Booking:
        key = _identifier(reference := row.text_of("booking"))
        if known := self._by_reference.get(key):
            return known
        email, number = _email(row), number_of(reference, row.text_of("barcode"))
        name = row.name or ("" if email else row.email[:NAME_LENGTH])
        booking = Booking(reference[:NAME_LENGTH], number, name, email)
        self._turns[first := booking.digest] += 1
        booking.turn = self._turns[first]
        self.bookings.append(booking)
        if key:
            self._by_reference[key] = booking
        return booking

    def _moment(self, text: str) -> datetime | None:
        """None for a form such as 03/04/2030, whose day is unclear. The arrival still counts."""
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if ":" in text and moment.year in YEARS:
                return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
        return None


def _email(row: Row) -> str:
    try:
        return clean_email(row.email) if row.email else ""
    except ValueError:
        row.notes.append(f"“{row.email}” is no email address, so it comes in without one")
        return ""


def _arrivals(row: Row, seats: int) -> int:
    said = row.meanings.get("arrived") or NO
    if said == NO:
        return seats if row.meanings.get("status") == ARRIVED else 0
    return seats if said == YES else int(said)


def _identifier(text: str) -> str:
    return bare(re.sub(r"^([\d,. ]+?)[.,]00?$", r"\1", text[:2000]))[:200]
