from datetime import UTC, datetime

import icalendar
import pytest

from rules.errors import Invalid
from tests.support.mailbox import text_of
from tests.support.studio import COURSE, FIRST, SECOND, THIRD, drop_in, sent_since, studio
from tests.support.world import HOUR


def refs(world):
    return [
        ref
        for (ref,) in world.sql(
            "SELECT ref FROM dates WHERE ref LIKE 'drop-in%' ORDER BY starts_at"
        )
    ]


def with_repeat(**changes):
    document = studio()
    document["products"]["drop-in"]["repeats"][0].update(changes)
    return document


def test_six_in_the_evening_stays_six_across_a_clock_change(world):
    assert refs(world) == [FIRST, SECOND, THIRD]
    order, staff = world.buy(drop_in(1, SECOND), drop_in(1, THIRD)), world.staff()
    [message] = world.mail.messages
    for ref, when in ((SECOND, "26 March 2030, 18:00 GMT"), (THIRD, "2 April 2030, 18:00 BST")):
        pages = (
            world.visitor().get("/products/drop-in"),
            world.visitor().get(order["url"]),
            staff.get(f"/staff/dates/{ref}/roster"),
        )
        assert all(when in text for text in (text_of(message), *(page.text for page in pages)))
    events = icalendar.Calendar.from_ical(list(message.iter_attachments())[-1].get_content()).events
    assert [(event.start.hour, event["location"]) for event in events] == [
        (18, "The Old Dairy"),
        (17, "The Old Dairy"),
    ]


def test_a_second_class_on_a_day_gets_its_time_in_its_ref_and_the_first_is_not_doubled(world):
    document = studio()
    repeats = document["products"]["drop-in"]["repeats"]
    repeats.append(repeats[0] | {"time": "9:30", "weekdays": ["Tuesday"], "until": "2030-03-19"})
    world.load(document)
    assert refs(world) == [f"{FIRST}-0930", FIRST, SECOND, THIRD]


def test_skipping_a_day_later_removes_it_unless_it_has_bookings(world):
    world.buy(drop_in())
    world.load(with_repeat(skip=["2030-03-26", "2030-04-09"]))
    assert refs(world) == [FIRST, THIRD]
    with pytest.raises(Invalid, match="skip: drop-in-2030-03-19 has bookings"):
        world.load(with_repeat(skip=["2030-03-19"]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weekdays": ["sun"], "time": "01:30"}, "time: the clocks change at 01:30 on 2030-03-31"),
        ({"until": "2030-01-01"}, "until: must be on or after"),
        ({"until": "2099-01-01"}, "within three years"),
        ({"skip": ["03/04/2030"]}, "give a day as year-month-day"),
        ({"weekdays": ["t"]}, "'t' is not one of mon"),
    ],
)
def test_a_bad_repeat_is_named(world, changes, message):
    with pytest.raises(Invalid, match=message):
        world.load(with_repeat(**changes))


def test_adding_dates_in_the_dashboard_never_changes_one(world):
    staff = world.staff("staff")
    for time in ("10:00", "10:00", "18:00"):
        staff.fill_in(
            "/staff/dates/new?product=drop-in",
            time=time,
            capacity="9",
            until="2030-03-26",
            **{"from": "2030-03-19"},
        )
    assert refs(world) == [f"{FIRST}-1000", FIRST, f"{SECOND}-1000", SECOND, THIRD]
    assert world.api.seats(FIRST)["free"] == 2


def test_300_dates_are_shown_a_week_at_a_time(world):
    world.load(
        with_repeat(weekdays=["mon", "tue", "wed", "thu", "fri"], until="2031-05-20", skip=[])
    )
    visitor = world.visitor()
    assert len(refs(world)) > 300
    assert len(visitor.get("/pricing").all(".next-classes li")) == 5
    week = visitor.get("/schedule?class=drop-in&week=2030-03-25")
    assert week.all(".day h2")[::4] == ["Monday 25 March", "Friday 29 March"]
    assert (
        visitor.get(week.html.select(".turn a")[-1]["href"]).all(".day h2")[0] == "Monday 1 April"
    )


def test_booking_closes_at_the_cut_off(world):
    world.set_clock(datetime(2030, 3, 19, 17, tzinfo=UTC))
    assert world.api.try_checkout(drop_in()).json["error"] == "sold_out"
    assert world.visitor().get("/pricing").all(f"#{FIRST}") == []


def test_a_course_is_one_pass_for_every_date_with_attendance_on_each(world):
    [code] = world.buy({"product": "beginners"})["passes"]
    assert [world.api.seats(ref)["sold"] for ref in COURSE] == [1, 1, 1]
    assert [world.api.scan(code, ref) for ref in (COURSE[0], COURSE[0], COURSE[1], FIRST)] == [
        "admitted",
        "already_in",
        "admitted",
        "wrong_date",
    ]
    assert [world.api.roster(ref)["arrived"] for ref in COURSE] == [1, 1, 0]


def test_a_course_is_sold_whole_or_not_at_all(world):
    assert world.api.checkout(drop_in(2, COURSE[2]))["total"] == 20000
    assert world.api.try_checkout({"product": "beginners", "seats": 2}).json["error"] == "sold_out"
    world.set_clock(datetime(2030, 3, 22, tzinfo=UTC))
    assert world.api.try_checkout(drop_in(1, COURSE[1])).json["error"] == "sold_out"
    assert "No dates are open" in world.visitor().get("/pricing").text_of("#beginners")


def test_questions_are_asked_per_seat_and_reach_the_roster_and_its_export(world):
    visitor, prefix = world.visitor(), COURSE[0]
    typed = {f"{prefix}-0-ask-0": "=nuts", f"{prefix}-0-accept-0": "on"}
    refused = visitor.check_out(visitor.book(2, prefix), **typed)
    assert ("needs its box ticked" in refused.text, refused.value(f"{prefix}-0-ask-0")) == (
        True,
        "=nuts",
    )
    world.stripe.pay(visitor.check_out(refused, **{f"{prefix}-1-accept-0": "on"}).location)
    world.finish()
    staff, roster = world.staff(), f"/staff/dates/{COURSE[2]}/roster"
    assert "Any allergies? =nuts" in staff.get(roster).text
    assert [list(row.values())[-3:-1] for row in staff.spreadsheet(f"{roster}.csv")] == [
        ["'=nuts", "accepted"],
        ["", "accepted"],
    ]


def test_a_link_asks_for_its_waiver_before_it_can_be_paid(world):
    link, visitor = world.api.link({"product": "beginners"}), world.visitor()
    page = visitor.fill_in(link["url"], "[name=method]")
    assert "accept the waiver for each seat first" in page.text
    ask, accept = (field["name"] for field in page.html.select("fieldset input[id]"))
    assert visitor.press(page, "[name=method]", **{ask: "Nuts"}).value(ask) == "Nuts"
    world.stripe.pay(visitor.fill_in(link["url"], "[name=method]", **{accept: "on"}).location)
    world.finish()
    assert visitor.press(page, "[name=method]").value(ask) == "Nuts"  # from a tab left open
    assert visitor.act(link["url"], "/answers", **{ask: "Clay"}).value(ask) == "Clay"


def test_a_new_time_a_message_and_a_reminder_each_reach_every_attendee_once(world):
    for name in ("ann", "bob"):
        world.buy(drop_in(), email=f"{name}@example.com")
    staff = world.staff("staff")
    for form, typed in (
        ("edit", {"starts": "2030-03-19T19:00"}),
        ("write", {"subject": "Aprons", "message": "Bring one"}),
    ):
        page = staff.get(f"/staff/dates/{FIRST}/{form}")
        for _ in range(2):
            staff.press(page, "main form .primary", **typed)
    world.set_clock(datetime(2030, 3, 18, 18, tzinfo=UTC))
    for _ in range(3):
        world.wait(HOUR)
    assert sent_since(world, 2) == [
        (name, subject) for subject in ("New time", "Aprons", "Reminder") for name in ("ann", "bob")
    ]
    assert "bob@" not in world.mail.messages[4].as_string()
