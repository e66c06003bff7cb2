"""Files as people keep them, and sheets that change between imports."""

from io import BytesIO
from pathlib import Path

import pytest

from commands.questions import ask
from rules.errors import Invalid
from rules.importing.review import Unsettled
from tests.support.clients import seats
from tests.support.importing import bring_in, preview


def kept(name):
    return (Path(__file__).parent / "as-kept" / f"{name}.csv").read_bytes()


def roster(world):
    """First names, with a star for those who are in."""
    seats = world.api.roster()["seats"]
    return [(seat["name"] or "guest").split()[0] + "*" * seat["admitted"] for seat in seats]


def questions(world, content, **answers):
    with pytest.raises(Unsettled):
        bring_in(world, content, **answers)
    return "\n".join(ask(preview(world, content, **answers).review))


@pytest.mark.parametrize(
    ("name", "asked", "answers", "expected"),
    [
        (
            "paid-column",
            ["Row 4: we cannot tell what “cash” means", "--value 'paid:Not yet=no'", "Row 8"],
            {"value": ["paid:CASH=yes", "paid:Not yet=no", "paid:0=no"]},
            "Ann guest Bo Cy",
        ),
        (
            "no-header",
            ["Column 1 has Amy Example, Bob Sample", "--column 3=ROLE"],
            {"column": ["1=name", "3=seats"]},
            "Amy guest Bob",
        ),
        (
            "notes-below",
            ["Row 4 (Total seats, 5): it may be a total", "--skip 7", "--take 6"],
            {"skip": ["4-7"]},
            "Amy guest guest Bob guest",
        ),
    ],
)
def test_a_doubtful_file_waits_for_its_answers(world, name, asked, answers, expected):
    said = questions(world, kept(name))
    assert ([each for each in asked if each not in said], roster(world)) == ([], [])
    for _ in range(2):
        bring_in(world, kept(name), **answers)
        assert roster(world) == expected.split()


def test_the_row_that_came_is_the_row_that_is_in(world):
    bring_in(world, kept("one-came"))
    assert roster(world) == ["Abe", "Pia*", "guest*"]


def test_a_sister_added_above_is_the_new_one(world):
    for name in ("family-first", "family-updated", "family-updated", "family-first"):
        done = bring_in(world, kept(name))
    assert roster(world) == ["Ava", "Mia*", "Tom"]
    assert [each.earlier.name for each in done.comparison.gone] == ["Ava Example"]


def test_numbers_that_only_count_the_rows_pair_nobody_wrongly(world):
    bring_in(world, "Booking,Name,Email\n1,Mia,p@x.org")
    again = "Booking,Name,Email\n1,Ava,p@x.org\n2,Mia,p@x.org"
    assert "Row 3 (2, Mia, p@x.org): it may be the booking of Mia" in questions(world, again)
    bring_in(world, again, skip=["3"])
    assert roster(world) == ["Ava", "Mia"]


@pytest.mark.parametrize(
    ("content", "asked"),
    [
        ("Name,Seats\nAnn,1\nBo,two", "Row 3: we cannot tell what “two” means under seats"),
        ("Name,Seats\nAnn,1.000", "--value seats:1.000=NUMBER"),
        ("Name,Arrived\nAnn,maybe", "--value arrived:maybe=no"),
        ("Name,Status\nAnn,$(it's)", """--value 'status:$(it'"'"'s)=yes'"""),
        ("Name,Seats\nAnn,1\nCy,1\nSample, Bo,1", "more cells than the header"),
        ("Name,Barcode\nAnn,1.23457E+22", "rounded a long number"),
        ("Name,Barcode\nAnn,77\nBo,77", "also in row 2, of another booking.\n  Mend the file, or"),
    ],
)
def test_the_command_names_the_row_and_the_option(world, content, asked):
    assert asked in questions(world, content)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"skip": ["two"]}, "Give rows as numbers"),
        ({"skip": ["9-999999999"]}, "has no row"),
        ({"take": ["2"], "skip": ["1-2"]}, "Two options name row 2"),
        ({"column": ["Who=name"]}, "not just one column Who"),
        ({"column": ["1=person"]}, "the role is one of booking"),
        ({"column": ["Name=ignore"]}, "No column has names"),
        ({"value": ["cash=yes"]}, "ROLE:VALUE=MEANING"),
        ({"value": ["seats:two=yes"]}, "can mean NUMBER"),
    ],
)
def test_an_option_that_makes_no_sense_is_refused(world, answers, message):
    with pytest.raises(Invalid, match=message):
        bring_in(world, "Name\nAnn", **answers)


def test_a_changed_sheet_shows_what_is_new_changed_and_gone(world):
    header = "Name,Email,Seats,Status\n"
    bring_in(world, header + "Ada,ada@,1\nBo,b@x.org,1\nCy,c@x.org,1\nDi,d@x.org,1\nEd,e@x.org,1")
    again = (
        header + "Flo,f@x.org,1\nAda,a@x.org,1\nBo,b@x.org,3\nCy,c@x.org,1,Cancelled\nEd,e@x.org"
    )
    assert "Row 3 (Ada, a@x.org, 1): it may be the booking of Ada (order" in questions(world, again)
    done = bring_in(world, again, skip=["3"]).comparison
    assert [(each.earlier.name, each.text) for each in done.changed + done.gone] == [
        ("Bo", "in row 4, it has 3 seats, and came in with 1"),
        ("Ada", "in row 3, its address is a@x.org"),
        ("Cy", "row 5 is left out, as it has “Cancelled” under status"),
        ("Di", "no row has it"),
    ]
    assert (done.unchanged, roster(world)) == (1, "Ada Bo Cy Di Ed Flo".split())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1,Ann,a@x.org,1,\n1,Tom,t@x.org,1,", "1,Ann,a@x.org,1,Cancelled\n1,Tom,t@x.org,1,"),
        ("1,Ann,a@x.org,1,\n1,Tom,a@x.org,1,", "1,Ann,a@x.org,1,\n2,Tom,t@x.org,1,"),
        (",Ann,a@x.org,2,", ",Ann,a@x.org,1,\n,Tom,a@x.org,1,"),
        (",Bo,,1,\n,Jon,,1,", ",Bo,,1,\n,John,,1,"),
    ],
)
def test_someone_who_may_have_come_in_before_is_asked_about(world, first, second):
    header = "Booking,Name,Email,Seats,Status\n"
    bring_in(world, header + first)
    assert "--take 3 or --skip 3" in questions(world, header + second)
    assert bring_in(world, header + second, skip=["3"]).bookings == []


def test_a_row_that_is_left_out_does_not_hide_a_changed_one(world):
    bring_in(world, "Name,Email,Status\nMia,p@x.org,")
    again = "Name,Email,Status\nAva,p@x.org,Cancelled\nMya,p@x.org,"
    assert "Row 3 (Mya, p@x.org): it may be the booking of Mia" in questions(world, again)


def test_what_staff_have_corrected_erased_or_refunded_does_not_come_in_again(world):
    content, owner = "Name,Email\nAda,a@x.org\nBo,b@x.org\nCy,c@x.org", world.staff()
    bring_in(world, content)
    ada, _, cy = (seat["order"] for seat in world.api.roster()["seats"])
    owner.fill_in(f"/staff/orders/{ada}", email="right@x.org")
    world.api.refund({"id": cy})
    world.finish()
    owner.fill_in("/staff/privacy", "#erasing .primary", erase="b@x.org")
    assert (bring_in(world, content).bookings, sorted(roster(world))) == ([], ["Ada", "guest"])


def test_someone_who_has_also_booked_here_is_asked_about(world):
    order = world.buy(seats(names=["Zoë"]))
    assert f"may have a seat already, in order {order['id']}" in questions(world, "Name\nzoe")


def upload(staff, content):
    return staff.fill_in("/staff/dates/wheel-march/import", file=(BytesIO(content), "list.csv"))


def test_the_preview_asks_and_imports_only_what_it_has_shown(world):
    staff = world.staff("staff")
    first = upload(staff, kept("paid-column"))
    assert first.text_of("#problem") == "Still to be decided: 3 values."
    assert (len(first.all("#rows li[data-undecided]")), first.all("[name=import]")) == (3, [])
    assert "Paid: Unpaid" in first.all("#values label")
    answers = {"value-2": "yes", "value-4": "no", "value-6": "no"}
    for _ in range(2):
        page = staff.press(first, "#update", **answers)
        assert page.text_of("#summary") == "3 bookings, 4 seats (1 unnamed) and 0 arrivals"
    page = staff.press(page, "[name=import]", **{"row-2": [], "row-5": "anyway"})
    assert (page.text_of("#summary")[:19], roster(world)) == ("3 bookings, 3 seats", [])
    assert staff.press(page, "[name=import]").all("progress") == [""]
    world.work()
    assert "Imported 3 bookings" in staff.get(first.url).text
    assert roster(world) == ["Bo", "Cy", "Di"]
    assert world.sql("SELECT content, answers FROM uploads") == [(None, None)]


def test_a_file_in_another_language_comes_in_by_its_answers(world):
    staff = world.staff("staff")
    page = upload(staff, b"Liste\nWer;Wie viele\nAnn;2\nBo;1")
    page = staff.press(page, "#update", **{"column-0": "name", "column-1": "seats"})
    page = staff.press(page, "#update", **{"the-rest": "no"})
    staff.press(page, "[name=import]")
    world.work()
    assert roster(world) == ["Ann", "guest", "Bo"]


def test_a_long_preview_keeps_its_ticks_from_page_to_page_and_opens_at_a_question(world):
    world.set_capacity(300)
    rows = "".join(f"Guest,{n}@example.com\n" for n in range(250))
    staff = world.staff("staff")
    page = upload(staff, f"Name,Email\n{rows}Lock up,".encode())
    assert "Page 3 of 3" in page.text
    page = staff.press(page, "[name=page]", **{"row-252": "no", "row-251": []})
    assert ("Page 2 of 3" in page.text, page.text_of("#summary")[:12]) == (True, "249 bookings")
    assert "Page 2 of 3" in staff.press(page, "#update", **{"row-150": []}).text
    assert "Page 3 of 3" in staff.get(f"{page.url.partition('?')[0]}?page=99").text


@pytest.mark.parametrize("is_queued", [False, True])
def test_a_preview_that_has_gone_stale_imports_nothing(world, is_queued):
    staff = world.staff("staff")
    page = upload(staff, b"Name\nAnn\nBo")
    if is_queued:
        staff.press(page, "[name=import]")
    bring_in(world, "Name\nAnn")
    said = staff.press(page, "[name=import]").text
    world.work()
    assert "changed" in said + staff.get(page.url).text_of("main .card")
    assert roster(world) == ["Ann"]
