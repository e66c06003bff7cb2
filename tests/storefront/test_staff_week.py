from datetime import UTC, datetime

import pytest

from tests.support.clients import AGREE, seats
from tests.support.timetable import WEEK, a_class, timetable

PAGE, SAVE = f"/staff/week?day={WEEK}", "main form .primary"


@pytest.fixture
def world(world):
    world.load(timetable())
    return world


def add(world, slug, start="03-25T18:30", **more):
    world.load({"products": {slug: a_class(slug.title(), (f"{slug}-1", start), **more)}})


def warnings(staff):
    return staff.get(PAGE).all("#clashes li > span:not(.tag)")


def on_the_overview(staff):
    return [each for each in staff.get("/staff").all("#attention li") if "booked twice" in each]


def test_a_week_runs_from_midnight_to_midnight_across_a_clock_change(world):
    world.buy(seats(3, "throw-wed"))
    staff = world.staff("staff")
    page = staff.get("/staff/week?day=2030-03-31")
    assert page.all(".week h3")[::6] == ["Mon 25 Mar", "Sun 31 Mar"]
    assert page.text_of("#day-2030-03-27 article") == "18:00–19:00 Throwing Ravi Yard 3 of 4 taken"
    assert page.all("#day-2030-03-31 article > small")[0] == "23:30–00:30"
    assert page.all(".week .tag") == ["off sale", "unlisted"]
    assert page.all("#date-throw-next") == []
    later = staff.get(page.html.select_one("[rel=next]")["href"])
    roster = later.html.select_one("#day-2030-04-01 a")["href"]
    assert roster == "/staff/dates/throw-next/roster"
    assert (warnings(staff), on_the_overview(staff)) == ([], [])  # some are back to back


@pytest.mark.parametrize("day", ["soon", "2030-02-30", "0001-01-01", "9999-12-31"])
def test_a_day_that_is_not_one_is_refused(world, day):
    assert "That is not a day" in world.staff().get(f"/staff/week?day={day}").text


def test_a_clash_from_a_file_shows_until_it_is_cancelled(world):
    add(world, "raku", "03-25T17:00", teacher="zoe", venue="Kiln shed")
    staff = world.staff()
    said = (
        "zoe is booked twice: Throwing starts on Mon 25 March 2030, 18:00 GMT, and Raku runs "
        "until 18:30 GMT."
    )
    assert (warnings(staff), on_the_overview(staff)) == ([said], [f"clash {said} See that week"])
    assert staff.get(PAGE).all(".clashes .problem") == ["Teacher booked twice"] * 2
    world.api.post("/dates/raku-1/cancel")
    assert (warnings(staff), on_the_overview(staff)) == ([], [])


def test_a_longer_class_clashes_into_the_next_week_and_not_once_it_is_over(world):
    document = timetable()
    document["products"]["throwing"]["minutes"] = 61
    world.load(document)
    world.set_clock(datetime(2030, 3, 26, tzinfo=UTC))
    staff = world.staff()
    assert staff.get("/staff/week?day=2030-04-01").all(".clashes .problem") == [
        "Teacher booked twice"
    ]
    assert (warnings(staff), len(on_the_overview(staff))) == ([], 1)


def test_online_is_not_a_room(world):
    for slug in ("one", "two"):
        add(world, slug, venue="ONLINE")
    assert warnings(world.staff()) == []


def test_adding_dates_warns_first_and_never_blocks(world):
    staff = world.staff("staff")
    typed = {"from": "2030-03-25", "time": "17:00", "capacity": "4"}
    page = staff.get("/staff/dates/new?product=glazing")
    asked = staff.press(page, SAVE, agree=False, **typed)
    assert "Wheel room would be booked twice: Throwing starts" in asked.text_of("#consequences")
    assert warnings(staff) == []
    assert "Added 1 date" in staff.press(asked, AGREE).text
    assert len(warnings(staff)) == 1


def test_editing_a_date_warns_only_of_a_clash_that_it_makes(world):
    staff = world.staff("staff")

    def question(**typed):
        answer = staff.press(staff.get("/staff/dates/glaze-mon/edit"), SAVE, agree=False, **typed)
        if asked := answer.all("#consequences p")[1:]:
            assert "The date is saved" in staff.press(answer, AGREE).text
        return [each.partition(" would be booked twice")[0] for each in asked]

    assert question(starts="2030-03-25T19:15") == []  # it cannot clash with its old self
    assert question(starts="2030-03-25T18:59") == ["Wheel room"]
    assert question(capacity="9") == []
    assert question(teacher="ZOË") == ["Zoë"]


def test_an_overlap_that_is_meant_is_allowed_for_two_classes_or_for_all_and_can_be_undone(world):
    add(world, "raku", "03-25T17:00", venue="wheel  ROOM")
    staff = world.staff("staff")
    staff.fill_in(PAGE, "#clashes button[name=products]")
    world.load(timetable())
    assert (warnings(staff), on_the_overview(staff)) == ([], [])
    add(world, "slip", "03-25T19:30", venue="Wheel room")
    assert len(warnings(staff)) == 1
    staff.fill_in(PAGE, "#clashes button:not([name])")
    add(world, "wedging", venue="Wheel room")
    assert (warnings(staff), on_the_overview(staff)) == ([], [])
    for _ in range(2):
        staff.fill_in(PAGE, "#allowed button")
    assert (len(warnings(staff)), len(on_the_overview(staff))) == (5, 1)
