from datetime import UTC, datetime, timedelta

import pytest

from rules.language import PSEUDO
from tests.support.clients import seats
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.large_shop import large_catalogue
from tests.support.timetable import WEEK, a_class, events_in, timetable
from tests.support.world import sample

TYPED = "Throwing Glazing Wheel room Yard Zoë Ravi Europe London"


@pytest.fixture
def world(world):
    world.load(timetable())
    return world


def refs(page):
    return [each["id"] for each in page.html.select(".day li")]


def test_each_date_has_its_length_room_and_teacher(world):
    page = world.visitor().get(f"/schedule?week={WEEK}")
    assert refs(page) == ["throw-mon", "glaze-mon", "throw-wed", "throw-sun"]
    assert "19:00 90 minutes Glazing Wheel room, with Ravi £20" in page.text_of("#glaze-mon")
    assert "Throwing Yard, with Ravi £20 · 4 seats left 1" in page.text_of("#throw-wed")
    assert page.all("#filter-teacher option") == ["Every teacher", "Ravi", "Zoë"]


def test_a_teacher_is_matched_in_any_spelling_and_filters_last_from_week_to_week(world):
    visitor = world.visitor()
    page = visitor.get("/schedule?teacher=+zoe&class=throwing")
    assert refs(page) == ["throw-mon", "throw-sun"]
    later = visitor.get(page.html.select(".turn a")[-1]["href"])
    assert (refs(later), later.all("[selected]")[:2]) == (["throw-next"], ["Throwing", "Zoë"])
    assert refs(visitor.get("/schedule?teacher=Ravi")) == ["glaze-mon", "throw-wed"]
    assert list(events_in(visitor.get(page.html.select_one("#feed")["value"]))) == [
        "throw-mon",
        "throw-sun",
        "throw-next",
    ]


@pytest.mark.parametrize(
    "query",
    ["class=glazing&teacher=Zoe", "class=retired", "teacher=Guest", "class=%00&teacher=%00"],
)
def test_an_empty_result_says_so_and_leads_back(world, query):
    page = world.visitor().get(f"/schedule?{query}")
    assert "match your choice" in page.text_of("#no-dates")
    assert refs(world.visitor().get(page.html.select_one("#no-dates a")["href"]))
    assert events_in(world.visitor().get(f"/schedule.ics?{query}")) == {}


def test_a_date_past_its_cut_off_or_of_a_course_that_has_begun_takes_no_place_in_a_list(world):
    closed = a_class("Closed", ("closed-1", "04-09T10:00"), cutoff_minutes=7 * 24 * 60)
    begun = a_class("Begun", ("begun-1", "04-01T10:00"), ("begun-2", "04-16T10:00"), kind="course")
    late = a_class("Late", ("late-1", "04-23T10:00"), cutoff_minutes=60)
    world.load({"products": {"closed": closed, "begun": begun, "late": late}})
    world.set_clock(datetime(2030, 4, 7, tzinfo=UTC))
    visitor = world.visitor()
    page = visitor.get("/schedule")
    assert (refs(page), page.all("#filter-week option")) == (["late-1"], ["Week of 22 April 2030"])
    [row] = visitor.get("/embed/timetable?limit=1").response.json["dates"]
    assert row["name"] == "Late"


def test_the_feed_has_only_what_is_public(world):
    order = world.buy(seats(1, "throw-mon"))
    feed = world.visitor().get("/schedule.ics")
    events = events_in(feed)
    assert feed.response.mimetype == "text/calendar"
    assert {"throw-mon", "glaze-next"} <= events.keys()
    for private in ("secret", "Guest", "etired", "buyer@", order["url"][-12:]):
        assert private not in feed.response.text.replace("\r\n ", "")
    event = events["glaze-next"]
    assert (event.start, event.duration, event["summary"], event["location"]) == (
        datetime(2030, 4, 2, 18, tzinfo=UTC),
        timedelta(minutes=90),
        "Glazing",
        "Wheel room",
    )


def test_a_moved_or_cancelled_date_keeps_its_id_and_rises_in_sequence(world):
    def event():
        return events_in(world.visitor().get("/schedule.ics"))["glaze-next"]

    first = event()
    world.staff().fill_in("/staff/dates/glaze-next/edit", starts="2030-04-02T20:00")
    moved = event()
    world.api.post("/dates/glaze-next/cancel")
    versions = first, moved, event()
    assert [(it["uid"], it["sequence"], it.start.hour, it.get("status")) for it in versions] == [
        (first["uid"], 0, 18, None),
        (first["uid"], 1, 19, None),
        (first["uid"], 2, 19, "CANCELLED"),
    ]


def test_whatever_an_event_shows_raises_its_sequence_when_it_changes(world):
    taster, sequences = sample()["products"]["wheel-taster"], []
    own_room = {"dates": [taster["dates"][0] | {"venue": "Attic"}]}
    for change in ({}, {"price": 9}, {"name": "New"}, {"minutes": 5}, {"teacher": "Bo"}, own_room):
        taster |= change
        world.load({"products": {"wheel-taster": taster}})
        sequences.append(events_in(world.visitor().get("/schedule.ics"))["wheel-march"]["sequence"])
    assert [each - sequences[0] for each in sequences] == [0, 0, 1, 2, 3, 4]


def test_the_feed_keeps_the_recent_past_and_is_bounded(world):
    world.set_clock(datetime(2030, 4, 26, tzinfo=UTC))
    feed = world.visitor().get("/schedule.ics?teacher=Ravi")
    assert list(events_in(feed)) == ["throw-wed", "glaze-next"]
    world.set_clock(datetime(2030, 1, 1, tzinfo=UTC))
    world.load(large_catalogue(60, 0, 20))
    assert len(events_in(world.visitor().get("/schedule.ics"))) == 500


def test_the_embedded_timetable_is_filtered_limited_and_leads_to_a_cart_or_a_waitlist(world):
    world.buy(seats(4, "glaze-mon"))
    visitor = world.visitor()
    answer = visitor.get("/embed/timetable?teacher=ravi&limit=2").response
    full, free = answer.json["dates"]
    assert answer.access_control_allow_origin == "*"
    assert (full["seats"], full["link"]["text"]) == ("Sold out", "Join the waitlist")
    assert (free["when"], free["details"]) == (
        "Wed 27 March 2030, 18:00 GMT",
        "60 minutes · Yard, with Ravi",
    )
    assert visitor.get(full["link"]["url"]).html.select_one("[name=email]")
    assert "Wed 27 March 2030" in visitor.get(free["link"]["url"]).text
    world.load(large_catalogue(60, 0, 2))
    for limit, rows in (("999", 50), ("-1", 1), ("many", 10)):
        assert len(visitor.get(f"/embed/timetable?limit={limit}").response.json["dates"]) == rows


def test_an_embedded_button_has_the_visitors_price(world):
    buttons = world.visitor("IN").get("/embed/prices").response.json["buttons"]
    assert buttons["numerical-pack"]["text"].endswith(" for ₹630")
    assert (buttons["glazing"]["text"], "retired" in buttons) == ("Book Glazing for £20", False)


def test_the_feed_and_the_embed_follow_only_their_url_and_leave_the_cookie_alone(world):
    offer(world, PSEUDO)
    plain, other = world.visitor(), speaker(world)
    for path in ("/embed/prices", "/embed/timetable"):
        asked = ((plain, PSEUDO), (other, ""), (other, "ja"))
        spoken = [who.get(f"{path}?lang={code}").response.json["language"] for who, code in asked]
        assert spoken == [PSEUDO, "en", "en"]
    feed = plain.get(f"/schedule.ics?lang={PSEUDO}&class=glazing")
    assert escaped(events_in(feed)["glaze-mon"]["description"], TYPED) == []
    assert plain.cookie("language") is None


def test_no_text_escapes_translation(world):
    offer(world, PSEUDO)
    visitor = speaker(world)
    names = [each["name"] for each in world.api.get("/prices").json["products"]]
    for query in (f"week={WEEK}", "teacher=nobody"):
        main = visitor.get(f"/schedule?{query}").html.select_one("main")
        assert escaped(text_in(main), TYPED, names) == []
    embedded = visitor.get(f"/embed/timetable?class=glazing&lang={PSEUDO}").response.json
    row = embedded["dates"][0]
    words = [row["when"], row["details"], row["seats"], row["link"]["label"], embedded["empty"]]
    assert escaped(" ".join([*words, embedded["more"]["text"]]), TYPED) == []
    assert row["link"]["url"].endswith(f"/buy/glaze-mon?lang={PSEUDO}")
