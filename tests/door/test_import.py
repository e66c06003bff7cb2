import csv
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO, StringIO

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules.errors import ShopError
from tests.support.clients import seats
from tests.support.importing import bring_in
from tests.support.studio import COURSE, studio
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
        content = as_csv([["Booking", "Name", "Seats", "Arrived"], *rows])
        bring_in(world, content, "interview-march", take=["2-9"])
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
    assert (bring_in(world, content).review.table.source, counts(world)) == (source, expected)
    assert [world.api.scan(barcode) for _ in range(2)] == ["admitted", "already_in"]
    assert world.visitor().get(f"/passes/{barcode[-3:]}").status == 404


def test_identical_rows_are_two_bookings_and_a_longer_export_adds_only_what_is_new(world):
    bring_in(world, "Name\nAnn\nAnn")
    again = bring_in(world, "Name\nAnn\nBo\nAnn\nTotal")
    assert [row.number for row in again.review.rows if row.came_before] == [2, 4]
    assert counts(world) == (3, 0, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: "Name,Seats\nAnn,4\nBo,3",
            "The file has 7 new seats, but wheel-march has 6 free, of 8",
        ),
        (lambda: 'Name,Seats\n"Ann,1\nBo,1', "quotation mark"),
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


def test_a_course_gets_a_seat_on_every_date_and_only_once_through_any_of_them(world):
    world.load(studio())
    world.sql("UPDATE dates SET capacity = 4")
    content = "Name,Seats,Arrived,Barcode\nAnn,1,yes,a-1001\nBo,2,,b-1002"
    bring_in(world, content, COURSE[1])
    assert bring_in(world, content, COURSE[0]).bookings == []
    assert [counts(world, ref) for ref in COURSE] == [(3, 1, 0), (3, 1, 1), (3, 1, 0)]
    assert [world.api.scan("a-1001", ref) for ref in COURSE] == [
        "admitted",
        "already_in",
        "admitted",
    ]
    with pytest.raises(ShopError, match="The file has 50 new seats"):
        bring_in(world, "Name,Seats\nCy,50", COURSE[2], take=["2"])
    world.api.post(f"/dates/{COURSE[0]}/cancel")
    world.finish()
    assert len(bring_in(world, f"{content}\nDi,1,,d-1004", COURSE[2]).bookings) == 1
    assert [counts(world, ref)[0] for ref in COURSE] == [0, 4, 4]


def test_two_imports_of_one_file_at_once_add_it_once(world):
    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(lambda _: bring_in(world, "Name\nAnn\nBo").seats, range(3)))
    assert (sorted(done), counts(world)[0]) == ([0, 0, 2], 2)
