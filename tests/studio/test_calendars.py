"""What a buyer's calendar holds after it has taken in every email, by RFC 5546's rules."""

from datetime import UTC, datetime

import icalendar
import pytest

from tests.support.clients import seats
from tests.support.studio import COURSE, FIRST, SECOND, THIRD, drop_in, studio


def in_calendar(world):
    latest = {}
    for message in world.mail.messages:
        for part in (each for each in message.walk() if each.get_content_type() == "text/calendar"):
            calendar = icalendar.Calendar.from_ical(part.get_content())
            method = calendar["METHOD"]
            assert part.get_param("method") == method
            assert method == "PUBLISH" or len(calendar.events) == 1
            for event in calendar.events:
                assert event["ORGANIZER"] == "mailto:hello@shop.example"
                assert (event.get("STATUS") == "CANCELLED") == (method == "CANCEL")
                if event["SEQUENCE"] > latest.get(event["UID"], (-1, None))[0]:
                    latest[event["UID"]] = event["SEQUENCE"], method
    return {uid.partition("@")[0] for uid, (_, method) in latest.items() if method == "PUBLISH"}


def move(world, order, to, seat=0):
    page = f"{order['url']}/passes/{order['passes'][seat]}/change"
    assert "The seat is moved" in world.visitor().fill_in(page, date=to).text


def cancel_date(world, ref):
    world.staff().fill_in(f"/staff/dates/{ref}/cancel")
    world.finish()


def test_a_class_comes_with_a_calendar_file_of_its_dates(world):
    order = world.buy(seats(2), seats(1, "wheel-april"))
    [attached] = [
        p for p in world.mail.messages[0].iter_attachments() if p.get_filename() == "classes.ics"
    ]
    download = world.visitor().get(f"{order['url']}/classes.ics").response
    for content in (attached.get_content(), download.data):
        assert [
            (event.start, event.end) for event in icalendar.Calendar.from_ical(content).events
        ] == [
            (datetime(2030, 3, 9, 10, tzinfo=UTC), datetime(2030, 3, 9, 12, tzinfo=UTC)),
            (datetime(2030, 4, 6, 9, tzinfo=UTC), datetime(2030, 4, 6, 11, tzinfo=UTC)),
        ]
    assert in_calendar(world) == {"wheel-march", "wheel-april"}
    assert download.mimetype_params.get("method") == icalendar.Calendar.from_ical(
        download.data
    ).get("METHOD")


def test_a_cancelled_date_leaves_the_calendar_and_the_others_stay(world):
    world.buy(drop_in(2), drop_in(1, SECOND))
    cancel_date(world, FIRST)
    assert in_calendar(world) == {SECOND}


@pytest.mark.parametrize("price", [100, 0])
def test_a_course_loses_only_the_date_that_is_cancelled(world, price):
    document = studio()
    document["products"]["beginners"]["price"] = price
    world.load(document)
    order = world.api.checkout(seats(1, COURSE[0]))
    if price:
        world.stripe.pay(order["checkout_url"])
    world.finish()
    cancel_date(world, COURSE[1])
    assert in_calendar(world) == {COURSE[0], COURSE[2]}


def test_a_moved_seat_takes_its_event_along_and_can_bring_it_back(world):
    order = world.buy(drop_in())
    for date in (SECOND, FIRST, SECOND):
        move(world, order, date)
        world.work()
        assert in_calendar(world) == {date}


def test_two_moves_before_the_mail_goes_out_leave_one_event(world):
    order = world.buy(drop_in())
    move(world, order, SECOND)
    move(world, order, THIRD)
    world.work()
    assert in_calendar(world) == {THIRD}


@pytest.mark.parametrize("same_order", [True, False])
def test_an_event_stays_while_the_buyer_has_another_seat_on_it(world, same_order):
    order = world.buy(drop_in(2 if same_order else 1))
    if not same_order:
        world.buy(drop_in())
    move(world, order, SECOND)
    world.work()
    assert in_calendar(world) == {FIRST, SECOND}


@pytest.mark.parametrize("gives", ["refund", "credit"])
def test_a_seat_that_is_given_up_leaves_the_calendar_until_it_is_booked_again(world, gives):
    world.load({"shop": studio()["shop"] | {"cancel_gives": gives}})
    order = world.buy(drop_in())
    world.visitor().fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", "[name=cancel]")
    world.finish()
    assert in_calendar(world) == set()
    world.buy(drop_in())
    assert in_calendar(world) == {FIRST}
