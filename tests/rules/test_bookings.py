from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from rules.booking_columns import ColumnsUnclear, Table, find_table
from rules.bookings import Came, read_bookings
from rules.errors import Invalid
from rules.text import NAME_LENGTH

LONDON = ZoneInfo("Europe/London")


def sheet(*lines):
    return [(number, line.split(",")) for number, line in enumerate(lines, 1)]


def read(*lines, progress=lambda share: None):
    table = find_table({"": sheet(*lines)})
    return read_bookings(table, table.columns(), LONDON, progress)


def test_rows_that_are_no_booking_are_listed_with_the_reason():
    header = "Name,Seats,Status"
    contents = read(header, "Ada,0,", header, "Bo,1,Refunded", "Cy")
    assert [(each.name, len(each.places)) for each in contents.bookings] == [("Cy", 1)]
    assert contents.skipped == [
        (2, "it has no seats"),
        (3, "it repeats the header"),
        (4, "its status is Refunded"),
    ]


def test_a_booking_with_a_broken_address_comes_in_without_it_and_is_noted():
    contents = read("Name,Email", "Ada,ada at home", ",bo at home", ",cy@example.com")
    assert [(each.name, each.email) for each in contents.bookings] == [
        ("Ada", ""),
        ("bo at home", ""),
        ("", "cy@example.com"),
    ]
    assert [number for number, _ in contents.notes] == [2, 3]


@pytest.mark.parametrize(
    ("fits", "over", "message"),
    [
        (["a" * NAME_LENGTH], ["a" * (NAME_LENGTH + 1)], "the name is longer"),
        (["Ada,1000"], ["Ada,1001"], "from 0 to 1000"),
        (["Ada,1000"] * 100, ["Ada,1000"] * 100 + ["Bo,1"], "more than 100,000 seats"),
    ],
    ids=range(3),
)
def test_a_limit_is_reached_but_not_passed(fits, over, message):
    assert len(read("Name,Seats", *fits).bookings) == len(fits)
    with pytest.raises(Invalid, match=message):
        read("Name,Seats", *over)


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
    assert read(header, f"Ada,{arrived}").bookings[0].arrivals == [Came(0, at)]


def test_an_arrival_names_its_seat_only_when_its_row_has_one_seat():
    (booking,) = read("Order,Name,Seats,Arrived", "1,Ada,2,1", "1,Bo,1,yes").bookings
    assert [each.place for each in booking.arrivals] == [None, 2]


@pytest.mark.parametrize("column", ["Order", "Barcode"])
def test_a_booking_is_known_again_by_its_number_wherever_its_row_is(column):
    first, second = read(f"Name,{column}", "Ada,11", "Ada,22").bookings
    (alone,) = read(f"Name,{column}", "Ada,22").bookings
    assert alone.identity == second.identity != first.identity


def test_a_long_file_reports_its_progress():
    shares = []
    read("Name", *["Ada"] * 4000, progress=shares.append)
    assert shares == [0.5, 1]


def test_chosen_columns_settle_a_repeated_heading_and_must_exist():
    table = Table(["Name", "Name"], [])
    assert table.columns({"name": 1}) == {"name": 1}
    for chosen in (None, {"name": 2}):
        with pytest.raises(ColumnsUnclear):
            table.columns(chosen)


def test_the_sheet_and_the_header_are_found_among_others():
    sheets = {
        "Notes": sheet("Clay,Price", "Red,3"),
        "Blank form": sheet("Name,Email"),
        "Bookings": sheet("Saturday,in,the,big,room", "Name,Email", "Ada,"),
    }
    assert find_table(sheets) == Table(["Name", "Email"], [(3, ["Ada", ""])])


def test_a_wide_title_or_a_wide_booking_is_not_taken_for_the_header():
    assert find_table({"": sheet("a,b,c", "Name", "Name,x,y,z")}).headings == ["Name"]
    assert find_table({"": sheet("Title", "a,b", "1,2")}).headings == ["a", "b"]


def test_an_export_cut_down_to_its_telling_columns_is_still_recognised():
    assert Table(["Order code", "Attendee name"], []).source == "pretix"
