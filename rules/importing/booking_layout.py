"""What a file of bookings can say."""

import re
from collections.abc import Collection

from rules.importing.layout import (
    BLANKS,
    NO,
    NO_WORDS,
    NOTES_AND_CONTACTS,
    YES,
    YES_WORDS,
    Deciding,
    Layout,
    whole_number,
)
from rules.importing.review import A_MOMENT

ARRIVED = "arrived"
_CAME = {"arrived", "checked in", "attended"}
_COMING = {*"attending approved active confirmed paid booked going complete completed".split()}
_NOT_COMING = {
    *"cancelled canceled refunded unpaid declined waitlist deleted transferred".split(),
    "not attending",
    "waiting list",
}
# These exports list everyone who ever asked, and one status alone means a seat.
_ONLY_STATUS = {"Luma": "approved", "Hi.Events": "active"}
_AMOUNT = re.compile(r"[£$€¥₹]? ?(?=[\d.,]*[1-9])[\d.,]+ ?[£$€]?")


def _status(value: str, column: Collection[str], source: str | None) -> str | None:
    if source in _ONLY_STATUS:
        return YES if value == _ONLY_STATUS[source] else NO
    if value in _CAME:
        return ARRIVED
    if not value:  # a blank means a seat, in a list that marks only those who are not coming
        return YES if set(column) <= {"", *_NOT_COMING, *_CAME} else None
    return YES if value in _COMING | YES_WORDS else NO if value in _NOT_COMING | NO_WORDS else None


def _paid(value: str, column: Collection[str], _source: str | None) -> str | None:
    nobody_keeps_it = not value and len(column) == 1
    if value in {"paid", *YES_WORDS} or _AMOUNT.fullmatch(value) or nobody_keeps_it:
        return YES
    return NO if value in _NOT_COMING | NO_WORDS else None


def _seats(value: str, _column: Collection[str], _source: str | None) -> str | None:
    return whole_number(value or "1")


def _arrived(value: str, _column: Collection[str], source: str | None) -> str | None:
    if value in {"0", *BLANKS, *NO_WORDS}:
        return NO
    # Only a plain spreadsheet counts arrivals. An export gives a time, however it was saved again.
    return YES if source or value in {A_MOMENT, *_CAME, *YES_WORDS} else whole_number(value)


_A_SEAT = {YES: "gets a seat", NO: "gets no seat"}

BOOKINGS = Layout(
    headings={
        "booking": (
            "Booking, Booking ID, Booking ref, Order, Order ID, Order code, Order number, "
            "api_id, guest_id"
        ),
        "name": "Attendee name, Name, Full name, Guest name, Student name",
        "first_name": "Attendee first name, First name",
        "last_name": "Attendee last name, Attendee surname, Last name, Surname",
        "email": "Attendee email, Email, Email address",
        "seats": (
            "Seats, Ticket quantity, Quantity, Qty, Tickets, Places, No. of people, "
            "Number of people, Party size"
        ),
        "arrived": "Arrived, Checked in, checked_in_at, Check ins, Attended",
        "status": "Attendee status, approval_status, Status",
        "paid": "Paid",
        "barcode": "Barcode number, Barcode, Secret, Public ID, qr_code_url",
    },
    deciding={
        "status": Deciding(_status, _A_SEAT | {ARRIVED: "has arrived"}, leaves_out=True),
        "paid": Deciding(_paid, _A_SEAT, leaves_out=True),
        "seats": Deciding(_seats, {}, counts="seat", leaves_out=True),
        "arrived": Deciding(_arrived, {YES: "all arrived", NO: "nobody arrived"}, counts="arrival"),
    },
    sources={
        "Eventbrite": [{"ORDER", "ATTENDEESTATUS"}, {"ORDERID", "ATTENDEEFIRSTNAME"}],
        "pretix": [{"ORDERCODE", "ATTENDEENAME"}],
        "Luma": [{"APPROVALSTATUS", "APIID"}, {"APPROVALSTATUS", "GUESTID"}],
        "Hi.Events": [{"PUBLICID", "CHECKINS"}],
    },
    quantity="seats",
    group="booking",
    harmless=f"{NOTES_AND_CONTACTS}, Age, Price, Diet, Allergies, Source, Order date, Booked on",
    warnings=sorted(_NOT_COMING),
)
