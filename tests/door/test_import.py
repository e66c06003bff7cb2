import csv
import time
from io import BytesIO, StringIO

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules.actors import COMMAND_LINE
from rules.booking_columns import find_table
from rules.errors import ShopError
from rules.sheets import read_sheets
from services.catalogue import dates
from services.imports import imports
from tests.support.clients import seats
from tests.support.world import ROOT, World

COUNTS = {"spreadsheet.csv": (7, 3, 3), "eventbrite.csv": (4, 1, 1), "pretix.csv": (3, 1, 2)}


def rows_of(name):
    text = (ROOT / "examples" / "imports" / name).read_text()
    return list(csv.reader(StringIO(text), delimiter=";" if name == "pretix.csv" else ","))


def as_csv(rows, encoding="utf-8", **dialect):
    text = StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding, "replace")


def as_xlsx(*sheets):
    book, file = openpyxl.Workbook(), BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([int(cell) if str(cell).isdigit() else cell for cell in row])
    book.save(file)
    return file.getvalue()


def bring_in(world, content, ref="wheel-march"):
    with world.app.app_context():
        table = find_table(read_sheets(content.encode() if isinstance(content, str) else content))
        return imports.carry_out(imports.plan(dates.get(ref), table), COMMAND_LINE)


def counts(world, ref="wheel-march"):
    roster = world.api.roster(ref)
    return (
        len(roster["seats"]),
        sum(seat["name"] is None for seat in roster["seats"]),
        roster["arrived"],
    )


SAVED_AS = {
    "clean": as_csv,
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "excel's unicode text": lambda rows: as_csv(rows, "utf-16", delimiter="\t"),
    "windows-1252": lambda rows: as_csv(rows, "cp1252"),
    "a bom, all quoted": lambda rows: as_csv(rows, "utf-8-sig", quoting=csv.QUOTE_ALL),
    "old mac line ends": lambda rows: as_csv(rows, lineterminator="\r"),
    "a title and empty rows": lambda rows: as_csv(
        [["Bookings, March"], [], rows[0], [""] * 5, *rows[1:], []], delimiter=";"
    ),
    "capitals and stray spaces": lambda rows: as_csv(
        [[f" {cell.upper()}\u00a0" for cell in row] for row in rows]
    ),
    "a workbook with a cover sheet": lambda rows: as_xlsx([["Notes"]], [["Title"], [], *rows]),
}


@pytest.mark.parametrize("name", COUNTS)
def test_each_file_gives_its_counts_however_it_is_saved_and_only_once(rig, name):
    for how, save in SAVED_AS.items():
        with World(rig) as world:
            bring_in(world, save(rows_of(name)))
            assert counts(world) == COUNTS[name], how
            assert bring_in(world, as_csv(rows_of(name))).bookings == [], how
            world.work()
            assert (world.mail.messages, world.audit()) == ([], [])


@pytest.mark.parametrize(
    "how", ["windows-1252", "excel's unicode text", "a workbook with a cover sheet"]
)
def test_accents_survive(world, how):
    bring_in(world, SAVED_AS[how](rows_of("eventbrite.csv")))
    assert [seat["name"] for seat in world.api.roster()["seats"]] == [
        "Ann Example",
        None,
        "Björn Sample",
        "Cléo Sample",
    ]


def test_two_seats_one_name_and_one_arrival_with_no_seat(world):
    bring_in(world, "Name,Seats,Arrived\nZoë,2,1")
    assert [(seat["name"], seat["admitted"]) for seat in world.api.roster()["seats"]] == [
        ("Zoë", True),
        (None, False),
    ]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "B1", "B2"]),
            st.sampled_from(["Ann", "ann", "王"]),
            st.integers(1, 4),
            st.integers(0, 6),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_any_seats_names_and_arrivals_give_a_row_per_seat_and_the_same_total(rig, rows):
    with World(rig) as world:
        bring_in(world, as_csv([["Booking", "Name", "Seats", "Arrived"], *rows]), "interview-march")
        assert counts(world, "interview-march")[::2] == (
            sum(row[2] for row in rows),
            sum(row[3] for row in rows),
        )
        assert world.audit() == []


@pytest.mark.parametrize(
    ("content", "source", "expected", "barcode"),
    [
        (
            "Order ID,Attendee first name,Attendee Surname,Attendee email,Ticket "
            "quantity,Barcode number\n"
            "1,Ann,Example,a@example.com,1,12345678901234567890001\n1,Ann,Example,a@example.com,1,12345678901234567890002",
            "Eventbrite",
            (2, 1, 0),
            "12345678901234567890002",
        ),
        (
            "Order code,Attendee name,Checked in,Email,Paid,Secret\nA,Ann,09/03/2030 "
            "09:52,,Yes,aaa\nB,Bo,,,Yes,k9x2m\nC,Cy,,,No,ccc",
            "pretix",
            (2, 0, 1),
            "k9x2m",
        ),
        (
            "api_id,name,email,approval_status,checked_in_at,qr_code_url\ngst-1,Ann,,approved,2030-03-09T09:52:00.000Z,\n"
            "gst-2,,b@example.com,approved,,https://luma.example/check-in/e?pk=g-2\ngst-3,Cy,,invited,,",
            "Luma",
            (2, 1, 1),
            "https://luma.example/check-in/e?pk=g-2",
        ),
        (
            as_xlsx(
                [
                    ["First Name", "Last Name", "Email", "Status", "Check Ins", "Public ID"],
                    [
                        "Ann",
                        "Example",
                        "a@example.com",
                        "ACTIVE",
                        "Door (2030-03-09 09:52:00)",
                        "A-1",
                    ],
                    ["Ann", "Example", "a@example.com", "ACTIVE", "", "A-2"],
                    ["Cy", "Example", "c@example.com", "AWAITING_PAYMENT", "", "A-3"],
                ]
            ),
            "Hi.Events",
            (2, 0, 1),
            "A-2",
        ),
    ],
    ids=["eventbrite", "pretix", "luma", "hi.events"],
)
def test_an_export_is_recognised_and_its_barcodes_scan(world, content, source, expected, barcode):
    assert (bring_in(world, content).source, counts(world)) == (source, expected)
    assert [world.api.scan(barcode) for _ in range(2)] == ["admitted", "already_in"]
    assert world.visitor().get(f"/passes/{barcode[-3:]}").status == 404


def test_identical_rows_are_two_bookings_and_a_longer_export_adds_only_what_is_new(world):
    bring_in(world, "Name\nAnn\nAnn")
    again = bring_in(world, "Name\nAnn\nBo\nAnn\nTotal")
    assert again.skipped == [
        (2, "it was imported before"),
        (4, "it was imported before"),
        (5, "it is a total"),
    ]
    assert counts(world) == (3, 0, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: "Name,Seats\nAnn,4\nBo,3",
            "The file has 7 new seats, but wheel-march has 6 free, of 8",
        ),
        (lambda: "Name,Seats\nAnn,1\nBo,two", "Row 3: 'two' is not a number of seats"),
        (lambda: "Name,Seats\nAnn,1.000", "Row 2: '1.000' is not a number"),
        (lambda: "Name,Arrived\nAnn,maybe", "Row 2: 'maybe' is not a number of arrivals"),
        (lambda: "Name,Status\nAnn,Perhaps", "Row 2: we cannot tell"),
        (lambda: "Name,Seats\nAnn,1\nCy,1\nSample, Bo,1", "Row 4: it has more cells"),
        (lambda: 'Name,Seats\n"Ann,1\nBo,1', "quotation mark"),
        (lambda: "Name,Barcode\nAnn,1.23457E+22", "rounded a long number"),
        (lambda: "Name,Barcode\nAnn,77\nBo,77", "Row 3: its barcode is also in row 2"),
        (lambda: "Name,Name\nAnn,Bo", "Two columns are headed Name"),
        (lambda: "Wer,Wie viele\nAnn,2", "No column has names"),
        (lambda: as_xlsx([["Name"], ["Ann"]], [["Name"], ["Bo"]]), "Several sheets"),
        (lambda: "", "empty"),
        (lambda: "Name,Seats\nAnn\0,1\n" * 9, "NUL bytes|not text"),
        (lambda: b"PK\x03\x04 cut short", "not an XLSX workbook"),
        (lambda: "Name\n" + "Ann\n" * 50_001, "more than 50,000 rows"),
        (lambda: bytes(10_000_001), "larger than 10 MB"),
    ],
)
def test_a_bad_file_is_refused_whole_and_quickly_with_its_cause(world, make, message):
    world.api.checkout(seats(2))
    content, started = make(), time.process_time()
    with pytest.raises(ShopError, match=message):
        bring_in(world, content)
    assert (time.process_time() - started < 3, counts(world)) == (True, (0, 0, 0))


def test_in_the_dashboard_any_file_comes_in_by_choosing_its_columns(world):
    staff, file = (
        world.staff("staff"),
        (BytesIO(b"Liste\nWer;Wie viele\nAnn;2\n;1\nBo;1"), "liste.csv"),
    )
    unclear = staff.fill_in("/staff/dates/wheel-march/import", file=file)
    assert "No column has names" in unclear.text
    preview = staff.get(f"{unclear.url}?name=0&seats=1")
    assert (preview.text_of("main h2"), counts(world)) == (
        "2 bookings, 3 seats (1 unnamed) and 0 arrivals",
        (0, 0, 0),
    )
    assert preview.all("#skipped li") == ["Row 4 is skipped: it has no name or email address."]
    assert staff.press(preview, "main .primary").all("progress") == [""]
    world.work()
    assert "Imported 2 bookings" in staff.get(unclear.url).text
    assert (counts(world), world.sql("SELECT content FROM uploads")) == ((3, 1, 0), [(None,)])


def test_a_row_whose_address_was_mended_is_flagged_before_it_comes_in_again(world):
    bring_in(world, "Name,Email\nAda,ada@\nBo,bo@example.com\n")
    again = bring_in(world, "Name,Email\nAda,ada@example.com\nBo,bo@example.com\nCy,\n")
    assert again.notes == [(2, "Ada has a booking on this date already, and this adds another")]
