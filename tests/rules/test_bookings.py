from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from rules.errors import Invalid
from rules.importing.booking_layout import BOOKINGS
from rules.importing.bookings import Came, bookings_of
from rules.importing.layout import Answers
from rules.importing.review import review
from rules.importing.tables import find_table
from rules.text import NAME_LENGTH

LONDON = ZoneInfo("Europe/London")


def sheet(*lines):
    return [(number, line.split(",")) for number, line in enumerate(lines, 1) if line]


def read(*lines, progress=lambda share: None, **answers):
    seen = review(find_table({"": sheet(*lines)}, BOOKINGS), Answers(**answers))
    rows = [row for row in seen.rows if row.comes_in is not False]
    return seen, bookings_of(rows, seen.table.source, LONDON, progress)


def fates(*lines, **answers):
    """A letter for each row: in, out, or a question."""
    rows = read(*lines, **answers)[0].rows
    return "".join({True: "i", False: "o", None: "?"}[row.comes_in] for row in rows)


def test_rows_that_are_no_booking_are_listed_with_the_reason():
    header = "Name,Seats,Status"
    seen, [booking] = read("March", header, "Ada,0,", header, "Bo,1,Refunded", "Cy,1", "Total,2")
    assert (booking.name, seen.questions) == ("Cy", [])
    assert [row.left_out for row in seen.rows] == [
        "it is above the headings",
        "it has “0” under seats",
        "it repeats the header",
        "it has “Refunded” under status",
        "",
        "it is a total",
    ]


@pytest.mark.parametrize(
    ("expected", "lines"),
    [
        ("ii?", ["Name,Seats", "Amy,3", "Bob,2", "Gesamt,5"]),
        ("iio", ["Name,Seats", "Amy,3", "Bob,2", ",5"]),
        ("i??", ["Name,Seats", "Amy,3", ",1", "Bob,2"]),
        ("i??", ["Name,Email", "Amy,a@example.com", "Warteliste,", "Wen,w@example.com"]),
        ("ii??", ["Name", "Amy", "Bob", "RESERVES", "Wen"]),
        ("i??", ["Name", "Amy", "Waiting list", "Wen"]),
        ("ii?", ["Name", "Amy", "Bob", "Fire the kiln at 5"]),
        ("i?", ["Name,Email", "Amy,a@example.com", "Bring aprons,and clay"]),
        ("io?", ["Notes,Name", ",Amy", "Cancelled:,", ",Wen"]),
        ("i??", ["Name,Notes", "Amy,vegan", "Bob,cancelled by phone", "Cy (refunded),"]),
        ("??i", ["Name,Email,Seats", "Al +1,a@x.org,1", "Bo & Cy,b@x.org,", "Di & Ed,d@x.org,2"]),
        ("?i", ["Zed,z@example.com", "Name,Email", "Amy,a@example.com"]),
        ("i?", ["Name,Status", "Amy,Confirmed", "Bob,"]),
        ("oi", ["Name,Status", "Amy,Cancelled", "Bob,"]),
        ("ii???", ["Name,Paid", "A,£28.50", "B,28", "C,-28", "D,£0.00", "E,"]),
        ("i?", ["Name,Arrived", "Amy,✓", "Bob,x"]),
        ("ii?", ["Name,Email,Seats", "Amy,a@x.org,2", "Bob,b@x.org,1", "Spaces left,,5"]),
        ("ii??", ["Name", "Amy", "Bob", "", "Reserves", "Wen"]),
        ("ii?", ["Name", "Amy Lee", "Bob Ray", "Bring aprons"]),
        ("ii??", ["Name,Phone", "Amy,07700900", "Bob,07700901", "Warteliste,", "Cy,07700902"]),
        ("io?", ["Notes,Name", ",Amy", "Sunday,", ",Wen"]),
        ("o?i", ["Name,Phone", "Amy,0770012345", "Name,Email,Seats", "Cy,c@x.org,2"]),
        ("i?", ["Name,Email,Seats", "Amy,a@x.org,2", "Tom,a@x.org,"]),
        ("i?", ["Booking,Name,Seats", "1,Amy,2", "1,Tom,2"]),
        ("i?", ["Name,Arrived", "Amy,10:02 am", "Bob,no show - rang 10:30"]),
        ("??", ["Name,Email", "Cy / Di,c@x.org", "Bo (dropped out),b@x.org"]),
        # What is usual in a sheet is not odd.
        ("iii", ["Name,Arrived", "Amy,yes", "Bob,", "Cy,yes"]),
        ("ii", ["Name,Email,Seats", "Amy,a@x.org,2", "Bob,b@x.org,"]),
        ("iii", ["Name", "AMY", "BOB", "CY"]),
        ("iii", ["Name", "Guest 1", "Guest 2", "Guest 3"]),
        ("ii", ["Name,Arrived", "Amy,yes", "Bob,"]),
        ("ii", ["Name,Email,Seats", "Amy,a@example.com,2", "Bob,,1"]),
        ("ii", ["Name,Phone", "Amy,+1 555 0100", "Bob,+44 20 7946 0000"]),
    ],
)
def test_a_row_comes_in_only_if_that_is_sure(expected, lines):
    assert fates(*lines) == expected


def test_a_name_that_is_no_heading_frees_the_rows_below_it_and_a_heading_does_not():
    lines = "Name,Email", "Amy,a@example.com", "Cy,", "Wen,w@example.com"
    assert [fates(*lines, rows={3: answer}) for answer in ("yes", "no")] == ["iii", "io?"]


def test_only_anyway_overrules_a_value_and_a_row_left_out_needs_none():
    lines = "Name,Seats,Paid", "Amy,1,No", "Bob,1,soon", "Cy,two,Yes"
    assert fates(*lines, rows=dict.fromkeys([2, 3, 4], "yes")) == "o??"
    assert fates(*lines, rows=dict.fromkeys([2, 3, 4], "anyway")) == "ii?"
    assert read(*lines, rows={3: "no", 4: "no"})[0].questions == []


def test_a_row_below_a_heading_keeps_its_own_doubts():
    seen, _ = read("Name,Email", "Amy,a@x.org", "Later,", "Ed (cancelled),e@x.org")
    assert seen.rows[2].question == "it is below row 3, which may end the list; it says “cancelled”"


def test_a_longer_sheet_with_strange_headings_is_not_passed_over():
    sheets = {"März": sheet("Wer,Anzahl", "Ann,2", "Bo,1"), "Teachers": sheet("Name,Phone", "Jo,1")}
    with pytest.raises(Invalid, match="Several sheets"):
        find_table(sheets, BOOKINGS)


def test_a_surname_that_is_only_part_of_a_first_name_still_joins_it():
    assert read("Name,Surname", "Ashlee,Lee")[1][0].name == "Ashlee Lee"


@pytest.mark.parametrize("name", ["Ann", "Ann Lee"])
def test_a_surname_joins_a_name_that_lacks_it(name):
    assert read("Name,Surname", f"{name},Lee")[1][0].name == "Ann Lee"


@pytest.mark.parametrize(
    ("asked", "lines"),
    [
        (["Pax"], ["Name,Pax", "Amy,3", "Bob,2 adults"]),
        (["Wer"], ["Wer,Email", "Amy,a@example.com"]),
        (["Cancelled?"], ["Name,Cancelled?", "Amy,", "Bob,x"]),
        (["Stand"], ["Name,Stand", "Amy,fest", "Bob,storniert", "Cy,fest"]),
        (["Storniert"], ["Name,Storniert", "Amy,", "Bob,ja"]),
        (["Class"], ["Name,Class", "Amy,Wheel 10am", "Bob,Wheel 2pm"]),
        (["Day"], ["Name,Day", "Amy,2030-03-07", "Bob,2030-03-14"]),
        (["Children"], ["Name,Seats,Children", "Amy,1,2", "Bob,2,2"]),
        (["Student name"], ["Name,Student name", "Amy,Mia"]),
        ([], ["#,Name,Handy,Fee", "1,Amy,02079460000,45", "2,Bob,,45"]),
        (["Booking"], ["Booking,Name", "phone,Amy", "phone,Bob"]),
        (["Name", "Name"], ["Name,Name", "Amy,Bob"]),
        (["Column 1", "Column 3"], ["Amy,a@example.com,2"]),
        ([], ["Name,Phone,Notes,Class", "Amy,02079460000,vegan,Wheel", "Bob,02079460001,,Wheel"]),
    ],
)
def test_a_column_that_may_change_what_comes_in_is_asked_about(asked, lines):
    assert [each.label for each in read(*lines)[0].columns if each.role is None] == asked


def test_a_chosen_column_takes_the_place_of_a_guessed_one_but_not_of_another_chosen():
    lines = "Name,Guest", "Amy,Bob"
    assert read(*lines, columns={1: "name"})[1][0].name == "Bob"
    assert read(*lines, columns={0: "name", 1: "name"})[0].questions == ["2 columns"]


def test_a_booking_with_a_broken_address_comes_in_without_it_and_is_noted():
    seen, bookings = read("Name,Email", "Ada,ada@", ",bo@", ",cy@example.com")
    assert [(each.name, each.email) for each in bookings] == [
        ("Ada", ""),
        ("bo@", ""),
        ("", "cy@example.com"),
    ]
    assert ([row.number for row in seen.rows if row.notes], seen.questions) == ([2, 3], [])


def test_a_limit_is_reached_but_not_passed():
    names = ("a" * NAME_LENGTH, "a" * (NAME_LENGTH + 1))
    assert fates("Name", *names, rows={3: "yes"}) == "i?"
    assert fates("Name,Seats", "Ada,1000", "Bo,1001") == "i?"
    assert len(read("Name,Seats", *["Ada,1000"] * 100)[1]) == 100
    with pytest.raises(Invalid, match="more than 100,000 seats"):
        read("Name,Seats", *["Ada,1000"] * 100, "Bo,1")
    with pytest.raises(Invalid, match="more than 200 columns"):
        read("Name" + ",x" * 200)


@pytest.mark.parametrize(
    ("header", "arrived", "hour_in_utc"),
    [
        ("Name,Arrived", "2030-06-01 10:00", 9),
        ("Name,Arrived", "2030-06-01T10:00+02:00", 8),
        ("name,checked_in_at,approval_status,api_id", "2030-06-01 10:00,approved,a", 10),
        ("Name,Arrived", "2030-06-01", None),
        ("Name,Arrived", "01/06/2030 10:00", None),
        ("Name,Arrived", "0001-01-01 00:00", None),
    ],
)
def test_an_arrival_keeps_its_time_where_the_time_is_clear(header, arrived, hour_in_utc):
    at = hour_in_utc and datetime(2030, 6, 1, hour_in_utc, tzinfo=UTC)
    assert read(header, f"Ada,{arrived}")[1][0].arrivals == [Came(0, at)]


def test_an_arrival_names_its_seat_only_when_its_whole_row_came():
    [booking] = read("Order,Name,Seats,Arrived", "1,Ada,2,1", "1,Bo,2,yes")[1]
    assert [each.place for each in booking.arrivals] == [None, 2, 3]


def test_a_long_file_reports_its_progress():
    shares = []
    read("Name", *["Ada"] * 4000, progress=shares.append)
    assert shares == [0.5, 1]


def test_the_sheet_and_the_header_are_found_among_others():
    sheets = {
        "Notes": sheet("Clay,Price", "Red,3"),
        "Blank form": sheet("Name,Email"),
        "Bookings": sheet("Saturday,in,the,big,room", "Name,Email", "Ada,"),
    }
    table = find_table(sheets, BOOKINGS)
    assert (table.headings, table.rows) == (["Name", "Email"], [(3, ["Ada", ""])])


def test_with_no_known_heading_no_row_is_taken_for_the_header_unasked():
    assert fates("Title", "Wer,Wo", "Ann,Bonn", columns={0: "name", 1: "ignore"}) == "??i"
    assert fates("Amy", "Bob", columns={0: "name"}) == "?i"


def test_an_export_cut_down_to_its_telling_columns_is_still_recognised():
    assert BOOKINGS.source_of(["Order code", "Attendee name"]) == "pretix"
