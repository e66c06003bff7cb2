"""Turn a booking file's rows into bookings. Rows are never merged by name or email."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo

from rules.booking_columns import Table
from rules.emails import clean_email
from rules.errors import Invalid
from rules.passes import bare
from rules.text import NAME_LENGTH, folded

_YES = {"yes", "y", "true", "x", "✓", "✔", "arrived", "checked in", "attended"}
_NO = {"", "no", "n", "false", "0", "-", "–", "—", "n/a", "na", "none", "null"}
_COMING = {
    "",
    "attending",
    "approved",
    "active",
    "confirmed",
    "paid",
    "booked",
    "going",
    "complete",
    "completed",
}
_NOT_COMING = {
    "not attending",
    "cancelled",
    "canceled",
    "refunded",
    "declined",
    "waitlist",
    "deleted",
    "transferred",
}
# These exports list everyone who ever asked, and one status alone means a seat.
_ONLY_STATUS = {"Luma": "approved", "Hi.Events": "active"}
_MOST_SEATS_IN_A_ROW = 1000
_MOST_SEATS = 100_000
_PROGRESS_EVERY = 2000


@dataclass
class Place:
    name: str | None
    barcode: str | None


@dataclass(frozen=True)
class Came:
    place: int | None  # None if the file does not say which of the booking's seats
    at: datetime | None


@dataclass
class Booking:
    row: int
    reference: str
    name: str
    email: str
    places: list[Place] = field(default_factory=list)
    arrivals: list[Came] = field(default_factory=list)
    # The same for this booking in any copy of the file, however that was saved.
    identity: str = ""


@dataclass
class Contents:
    bookings: list[Booking] = field(default_factory=list)
    skipped: list[tuple[int, str]] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)


def read_bookings(
    table: Table, columns: Mapping[str, int], zone: tzinfo, progress: Callable[[float], None]
) -> Contents:
    """A value that cannot be understood refuses the whole file, so that no booking is lost."""
    reader = _Reader(table, columns, zone)
    for done, (number, cells) in enumerate(table.rows, 1):
        try:
            reader.read(number, cells)
        except ValueError as error:
            raise Invalid(f"Row {number}: {error}") from None
        if done % _PROGRESS_EVERY == 0:
            progress(done / len(table.rows))
    return reader.contents


class _Reader:
    def __init__(self, table: Table, columns: Mapping[str, int], zone: tzinfo) -> None:
        self.contents = Contents()
        self._headings, self._columns, self._source = table.headings, columns, table.source
        self._zone = UTC if self._source == "Luma" else zone
        self._by_reference: dict[str, Booking] = {}
        self._by_barcode: dict[str, Booking] = {}
        self._names: set[tuple[int, str]] = set()
        self._seen: Counter[str] = Counter()
        self._seats = 0

    def read(self, number: int, cells: list[str]) -> None:
        if any(cells[len(self._headings) :]):
            raise ValueError(
                "it has more cells than the header. Is a separator missing its quotation marks?"
            )
        row = {
            role: cells[index] if index < len(cells) else ""
            for role, index in self._columns.items()
        }
        name = row.get("name") or f"{row.get('first_name', '')} {row.get('last_name', '')}".strip()
        if why := self._why_skip(row, name, cells):
            self.contents.skipped.append((number, why))
        elif not (seats := _whole(row.get("seats") or "1", "seats")):
            self.contents.skipped.append((number, "it has no seats"))
        else:
            self._add(self._booking_for(number, row, name), row, name, seats)

    def _why_skip(self, row: Mapping[str, str], name: str, cells: list[str]) -> str | None:
        status = _status(row)
        if cells == self._headings:
            return "it repeats the header"
        if not row.get("email") and name.lower().rstrip(":") in ("total", "totals", "grand total"):
            return "it is a total"
        if not (name or row.get("email") or bare(row.get("booking", "")) in self._by_reference):
            return "it has no name or email address"
        if row.get("paid", "").lower() in ("no", "n", "false"):
            return "it is not paid"
        only = _ONLY_STATUS.get(self._source) if "status" in row else None
        if status in _NOT_COMING or (only and status != only):
            return f"its status is {row['status'] or 'empty'}"
        if status not in _COMING | _YES:
            raise ValueError(
                f"we cannot tell whether the status {row['status']!r} means a seat. "
                "Change it to Attending or Cancelled."
            )
        return None

    def _booking_for(self, number: int, row: Mapping[str, str], name: str) -> Booking:
        if len(name) > NAME_LENGTH:
            raise ValueError(f"the name is longer than {NAME_LENGTH} characters.")
        reference = _identifier(row.get("booking", ""))
        if reference in self._by_reference:
            return self._by_reference[reference]
        booking = Booking(
            number, row.get("booking", "")[:NAME_LENGTH], name, self._email(number, row)
        )
        booking.name = name or ("" if booking.email else row.get("email", "")[:NAME_LENGTH])
        alike = (
            f"{reference.lstrip('0') or bare(row.get('barcode', ''))} "
            f"{booking.email or folded(booking.name)}"
        )
        self._seen[alike] += 1
        booking.identity = f"{alike} {self._seen[alike]}"
        self.contents.bookings.append(booking)
        if reference:
            self._by_reference[reference] = booking
        return booking

    def _email(self, number: int, row: Mapping[str, str]) -> str:
        try:
            return clean_email(row["email"]) if row.get("email", "").lower() not in _NO else ""
        except ValueError:
            self.contents.notes.append(
                (number, f"{row['email']!r} is no email address, so it comes in without one")
            )
            return ""

    def _add(self, booking: Booking, row: Mapping[str, str], name: str, seats: int) -> None:
        self._seats += seats
        if self._seats > _MOST_SEATS:
            raise ValueError(f"the file has more than {_MOST_SEATS:,} seats.")
        barcode = _identifier(row.get("barcode", "")) or None
        if barcode and (other := self._by_barcode.setdefault(barcode, booking)) is not booking:
            raise ValueError(f"its barcode is also in row {other.row}, which is another booking.")
        # A name repeated within a booking is the buyer's, standing in for guests that nobody named.
        is_new = name and (booking.row, folded(name)) not in self._names
        self._names.add((booking.row, folded(name)))
        first = len(booking.places)
        booking.places += [
            Place(name if is_new and not index else None, barcode) for index in range(seats)
        ]
        came, at = self._arrivals(row, seats)
        booking.arrivals += [
            Came(first if seats == 1 and not index else None, at) for index in range(came)
        ]

    def _arrivals(self, row: Mapping[str, str], seats: int) -> tuple[int, datetime | None]:
        said = row.get("arrived", "").lower()
        if said in _NO:
            return seats if _status(row) in ("checked in", "attended") else 0, None
        # Only a plain spreadsheet counts arrivals. The others give a time, however it was re-saved.
        if (
            said in _YES
            or self._source != "a spreadsheet"
            or re.search(r"\d:\d\d|\d[-/.]\d+[-/.]\d", said)
        ):
            return seats, self._moment(row["arrived"])
        return _whole(said, "arrivals"), None

    def _moment(self, text: str) -> datetime | None:
        """None for a form such as 03/04/2030, whose day is unclear. The arrival still counts."""
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if ":" in text and 2000 <= moment.year <= 2200:
                return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
        return None


def _status(row: Mapping[str, str]) -> str:
    return row.get("status", "").lower().replace("_", " ")


def _whole(text: str, what: str) -> int:
    # Not "1.000", which is one to some and a thousand to others.
    found = re.fullmatch(r"\+?(\d{1,9})([.,]00?)?(E\+00)?", text)
    if not found or int(found[1]) > _MOST_SEATS_IN_A_ROW:
        raise ValueError(f"{text!r} is not a number of {what} from 0 to {_MOST_SEATS_IN_A_ROW}.")
    return int(found[1])


def _identifier(text: str) -> str:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", text, re.IGNORECASE):
        raise ValueError(
            f"a spreadsheet has rounded a long number to {text}. Use the original export."
        )
    return bare(re.sub(r"^([\d,. ]+?)[.,]00?$", r"\1", text))[:200]
