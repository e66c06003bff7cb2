from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from models.database import db
from services.classes import waitlist
from tests.support.clients import seats
from tests.support.mailbox import link_in
from tests.support.studio import COURSE, FIRST, SECOND, drop_in, sent_since, studio
from tests.support.world import HOUR, MINUTE

OFFER = "There is room for you"


def wait_for(world, name, seats=1):
    return world.api.post(
        f"/dates/{FIRST}/waitlist", {"email": f"{name}@example.com", "seats": seats}
    ).status_code


def offered(world):
    return [name for name, subject in sent_since(world, 0) if subject == OFFER]


def last_offer(world):
    return link_in([message for message in world.mail.messages if OFFER in message["Subject"]][-1])


def free_one_seat(world, order):
    world.api.refund(order, passes=order["passes"][:1])


def test_a_freed_seat_goes_to_the_first_party_that_fits_before_the_public(world):
    order = world.buy(drop_in(2))
    assert [
        wait_for(world, *party)
        for party in (("pair", 2), ("ann", 1), ("bob", 1), ("ann", 1), ("crowd", 3))
    ] == [201] * 4 + [422]
    free_one_seat(world, order)
    assert world.api.try_checkout(drop_in()).json["error"] == "sold_out"
    assert "Join the waitlist" in world.visitor().get("/pricing").text_of(f"#{FIRST}")
    world.work()
    assert (offered(world), world.api.seats(FIRST)["held"]) == (["ann"], 1)


def test_a_party_that_joins_again_with_fewer_keeps_its_place(world):
    order = world.buy(drop_in(2))
    for party in (("ann", 2), ("bob", 1), ("ann", 1)):
        wait_for(world, *party)
    free_one_seat(world, order)
    world.work()
    assert offered(world) == ["ann"]


def test_a_seat_that_fits_nobody_waiting_is_on_sale(world):
    order = world.buy(drop_in(2))
    wait_for(world, "pair", 2)
    free_one_seat(world, order)
    assert wait_for(world, "ann") == 422
    assert world.api.try_checkout(drop_in()).status_code == 201


def test_a_buyer_who_accepts_and_then_cancels_passes_the_offer_on(world):
    order, ann = world.buy(drop_in(2)), world.visitor()
    for name in ("ann", "bob"):
        wait_for(world, name)
    free_one_seat(world, order)
    world.work()
    world.stripe.pay(ann.fill_in(last_offer(world)).location)
    world.finish()
    change = ann.get(last_offer(world)).html.select_one("a[href$=change]")["href"]
    ann.fill_in(change, "[name=cancel]")
    world.work()
    assert offered(world) == ["ann", "bob"]


def test_an_offer_that_lapses_or_is_declined_moves_on_and_never_comes_back(world):
    order = world.buy(drop_in(2))
    for name in ("ann", "bob", "cy"):
        wait_for(world, name)
    free_one_seat(world, order)
    world.work()
    late_page = world.visitor().fill_in(last_offer(world)).location
    world.wait(12 * HOUR - 1)
    assert offered(world) == ["ann"]
    world.wait(1)
    world.stripe.pay(late_page)
    world.finish()
    assert (world.order_at(late_page)["reason"], wait_for(world, "ann")) == ("sold_out", 201)
    world.visitor().act(last_offer(world), "/cancel")
    world.work()
    world.wait(13 * HOUR)
    assert (offered(world), world.api.seats(FIRST)["free"]) == (["ann", "bob", "cy"], 1)


def test_a_late_payer_cannot_take_seats_that_the_waitlist_is_owed(world):
    late = world.api.checkout(drop_in(2))
    wait_for(world, "ann")
    world.skip(11 * MINUTE)
    world.api.try_checkout(drop_in())  # which ends the overdue hold, with the worker stopped
    world.stripe.pay(late["checkout_url"])
    world.finish()
    assert (world.api.outcome(late), offered(world)) == ("cancelled: sold_out", ["ann"])


def test_a_buyer_who_edits_their_cart_keeps_their_seats_from_the_waitlist(world):
    visitor = world.visitor()
    visitor.check_out(visitor.book(2, FIRST))
    wait_for(world, "ann")
    assert visitor.check_out(visitor.add()).status == 303


def test_an_edited_cart_keeps_its_seat_while_another_is_owed_to_the_waitlist(world):
    visitor, other = world.visitor(), world.buy(drop_in())
    visitor.check_out(visitor.book(1, FIRST))
    wait_for(world, "ann")
    free_one_seat(world, other)
    assert visitor.check_out(visitor.add()).status == 303


def test_an_offer_never_lasts_past_the_cut_off_and_a_free_one_still_needs_a_yes(world):
    document = studio()
    document["products"]["drop-in"]["price"] = 0
    world.load(document)
    order = world.api.checkout(drop_in(2))
    for name in ("ann", "bob", "cy"):
        wait_for(world, name)
    world.set_clock(datetime(2030, 3, 19, 16, tzinfo=UTC))
    world.api.refund(order)
    world.work()
    assert "You’re booked" in world.visitor().fill_in(last_offer(world)).text
    world.wait(HOUR)
    assert (offered(world), world.api.seats(FIRST)) == (
        ["ann", "bob"],
        {"held": 0, "sold": 1, "free": 1},
    )


def test_a_courses_waitlist_outlives_the_cancellation_of_its_first_date(world):
    order = world.buy({"product": "beginners", "seats": 3})
    world.api.post(f"/dates/{COURSE[0]}/waitlist", {"email": "ann@example.com"})
    world.api.post(f"/dates/{COURSE[0]}/cancel")
    free_one_seat(world, order)
    assert world.api.try_checkout({"product": "beginners"}).json["error"] == "sold_out"
    world.work()
    assert offered(world) == ["ann"]


def test_those_waiting_hear_once_that_the_date_is_cancelled(world):
    world.buy(drop_in(2))
    wait_for(world, "ann", 2)
    world.api.post(f"/dates/{FIRST}/cancel")
    world.work()
    world.wait(HOUR)
    [message] = [each for each in world.mail.messages if each["To"] == "ann@example.com"]
    assert message["Subject"] == "Cancelled: Evening drop-in, Tue 19 March 2030, 18:00 GMT"
    assert world.visitor().get(link_in(message)).status == 200


def test_a_buyer_cannot_move_into_a_seat_that_the_waitlist_is_owed(world):
    mover, full, visitor = world.buy(drop_in(1, SECOND)), world.buy(drop_in(2)), world.visitor()
    wait_for(world, "ann")
    free_one_seat(world, full)
    form = visitor.get(f"{mover['url']}/passes/{mover['passes'][0]}/change")
    assert visitor.press(form, "main .primary", date=FIRST).status == 409


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_cancelling_a_courses_first_date_while_an_offer_is_being_made_is_no_deadlock(world):
    full = world.buy(seats(3, COURSE[0]))
    world.api.post(f"/dates/{COURSE[0]}/waitlist", {"email": "wyn@example.com"})
    world.api.refund(full, passes=full["passes"][:1])
    cancelling = []

    def cancel_meanwhile(_connection, _cursor, statement, *_):
        if statement.startswith("UPDATE waitlist") and not cancelling:
            cancelling.append(pool.submit(world.api.post, f"/dates/{COURSE[0]}/cancel"))
            wait(cancelling, timeout=0.5)

    with ThreadPoolExecutor(1) as pool, world.app.app_context():
        sa.event.listen(db.engine, "after_cursor_execute", cancel_meanwhile)
        try:
            waitlist.make_offers()
        finally:
            status = cancelling[0].result().status_code
            sa.event.remove(db.engine, "after_cursor_execute", cancel_meanwhile)
    assert status == 200
