"""Find a booking file's header, and which column says what."""

from collections.abc import Mapping
from dataclasses import dataclass

from rules.errors import Invalid
from rules.passes import bare
from rules.sheets import ROWS_ABOVE_THE_DATA, Sheet, require_few_enough

# What a column can say, and the headings that mean it, the most telling first.
HEADINGS = {
    "booking": (
        "Booking, Booking ID, Booking ref, Order, Order ID, Order code, Order number, "
        "api_id, guest_id"
    ),
    "name": "Attendee name, Name, Full name, Guest name, Student name",
    "first_name": "Attendee first name, First name",
    "last_name": "Attendee last name, Attendee surname, Last name, Surname",
    "email": "Attendee email, Email, Email address",
    "seats": "Seats, Ticket quantity, Quantity, Qty, Tickets, Places",
    "arrived": "Arrived, Checked in, checked_in_at, Check ins, Attended",
    "status": "Attendee status, approval_status, Status",
    "paid": "Paid",
    "barcode": "Barcode number, Barcode, Secret, Public ID, qr_code_url",
}
_KNOWN = {
    role: [bare(heading) for heading in headings.split(",")] for role, headings in HEADINGS.items()
}
_SIGNATURES = {
    "Eventbrite": [{"ORDER", "ATTENDEESTATUS"}, {"ORDERID", "ATTENDEEFIRSTNAME"}],
    "pretix": [{"ORDERCODE", "ATTENDEENAME"}],
    "Luma": [{"APPROVALSTATUS", "APIID"}, {"APPROVALSTATUS", "GUESTID"}],
    "Hi.Events": [{"PUBLICID", "CHECKINS"}],
}
_PEOPLE = {"name", "first_name", "last_name", "email"}


class ColumnsUnclear(Invalid):
    """Someone has to choose the columns."""


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: Sheet

    @property
    def source(self) -> str:
        present = {bare(heading) for heading in self.headings}
        matches = (
            name for name, signs in _SIGNATURES.items() if any(sign <= present for sign in signs)
        )
        return next(matches, "a spreadsheet")

    def guess(self) -> dict[str, int]:
        present = [bare(heading) for heading in self.headings]
        best = {
            role: next((name for name in known if name in present), None)
            for role, known in _KNOWN.items()
        }
        return {role: present.index(name) for role, name in best.items() if name}

    def columns(self, chosen: Mapping[str, int] | None = None) -> dict[str, int]:
        columns = self.guess() if chosen is None else dict(chosen)
        if not columns.keys() & _PEOPLE or not all(
            0 <= index < len(self.headings) for index in columns.values()
        ):
            found = ", ".join(self.headings)[:300]
            raise ColumnsUnclear(
                f"No column has names or email addresses. The headings are: {found}."
            )
        for index in () if chosen else columns.values():
            if [bare(heading) for heading in self.headings].count(bare(self.headings[index])) > 1:
                raise ColumnsUnclear(f"Two columns are headed {self.headings[index]}.")
        return columns


def find_table(sheets: Mapping[str, Sheet]) -> Table:
    tables = {name: _table(sheet) for name, sheet in sheets.items() if sheet}
    if not tables:
        raise Invalid("The file is empty.")
    likely = [
        name for name, table in tables.items() if table.guess().keys() & _PEOPLE and table.rows
    ]
    if len(likely) > 1:
        raise Invalid(
            f"Several sheets look like bookings: {', '.join(likely)}. Save the right one by itself."
        )
    table = tables[likely[0] if likely else next(iter(tables))]
    require_few_enough(table.rows)
    return table


def _table(sheet: Sheet) -> Table:
    """The header is the first row near the top with the most known headings, or else the widest."""

    def likeness(index: int) -> tuple[int, int]:
        cells = sheet[index][1]
        guess = Table(cells, []).guess()
        known = len(guess) if guess.keys() & _PEOPLE else 0
        return known, 0 if known else sum(map(bool, cells))

    header = max(range(min(len(sheet), ROWS_ABOVE_THE_DATA)), key=likeness)
    return Table(sheet[header][1], sheet[header + 1 :])
