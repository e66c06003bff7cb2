"""What a membership carries from one period to the next, and exactly which seats it gives."""

from datetime import UTC, datetime

import pytest

from services.grants import member_seats
from services.memberships import changes
from tests.support.clients import AGREE, seats
from tests.support.members import Member, change_plan, go_to, on, subjects, taken
from tests.support.stripe_side import INDIA, US
from tests.support.world import sample


def book(world, day, number=1):
    return world.api.checkout(seats(number, on(day)), use_credits=True)


def history(world, member):
    """Oldest first."""
    with world.app.app_context():
        return [(it.what, it.who) for it in reversed(changes.history(changes.by_id(member.id)))]


def test_the_history_says_what_paid_for_each_period_and_who(world):
    member = Member(world)
    go_to(world, "02-15")
    world.staff().fill_in(f"{member.staff_url}/by-hand", AGREE)
    assert history(world, member) == [
        ("Joined for £32, until 15 February 2030.", "buyer"),
        ("Renewed for £32, until 15 March 2030.", "worker"),
        ("Renewed for £32, until 15 April 2030.", "staff"),
    ]


def test_a_renewal_that_is_paid_by_its_link_is_the_buyers_doing(world):
    member = Member(world, card=INDIA)
    go_to(world, "02-09")
    member.pay_link(INDIA)
    assert history(world, member)[-1] == ("Renewed for £32, until 15 March 2030.", "buyer")


@pytest.mark.parametrize(("payment", "waived"), [("link", True), ("cash", False)])
def test_a_card_check_that_staff_waive_for_a_card_stays_waived(world, payment, waived):
    change_plan(world, "library", contains=["numerical-pack"])
    typed = {"email": "ann@example.com", "region": "india", "waive": "y", "payment": payment}
    world.staff().fill_in("/staff/orders/new?item=product:library", **typed)
    if payment == "link":
        [order], browser = world.api.get("/orders").json["orders"], world.visitor()
        world.stripe.pay(browser.fill_in(order["url"], "[name=method][value=card]").location, US)
        world.finish()
    [(by,)] = world.sql("SELECT check_waived_by FROM memberships")
    assert (by is not None) == waived


@pytest.mark.parametrize(("currency", "rate"), [("USD", "1.5"), ("CAD", "1.3")])
def test_a_renewal_has_todays_rate_or_else_the_last_for_its_currency(world, currency, rate):
    change_plan(world, "club", regional=True)
    member = Member(world, card=US, country="US")
    changed = sample()["regions"]["higher"] | {"currency": currency, "rate": "1.5"}
    world.load({"regions": {"higher": changed}})
    go_to(world, "02-15")
    assert taken(world) == [member.order["total"]] * 2
    [(found,)] = world.sql("SELECT rate FROM orders ORDER BY id DESC LIMIT 1")
    assert float(found) == float(rate)


def test_refunding_a_period_that_was_paid_ahead_keeps_the_present_one(world):
    member = Member(world)
    staff = world.staff()
    for _ in range(2):
        staff.fill_in(f"{member.staff_url}/by-hand", AGREE)
    member.cancel()
    world.api.refund(world.api.get("/orders").json["orders"][0])
    assert member.standing == ("ending", "2030-03-15")
    go_to(world, "03-15")
    assert subjects(world)[-1] == "Your membership has ended"


def test_a_seat_that_a_test_membership_pays_for_is_a_test_even_if_staff_book_it(world):
    Member(world, "regular", name="Ann Lee")
    typed = {"email": "buyer@example.com", "credits": "y", "names": "Bob", "payment": "cash"}
    world.staff().fill_in(f"/staff/orders/new?item=date:{on('01-22')}", **typed)
    [(total, is_live)] = world.sql("SELECT total, live FROM orders ORDER BY id DESC LIMIT 1")
    assert (total, bool(is_live)) == (0, False)


def test_no_limit_pays_for_one_of_two_seats_that_have_no_names(world):
    Member(world, "regular")
    assert book(world, "01-22", 2)["due"] == 2000


def test_a_plan_that_had_no_classes_gains_none_for_its_members(world):
    Member(world, "library")
    change_plan(world, "library", classes=["drop-in"])
    assert book(world, "01-22")["due"] == 2000


def test_a_class_that_starts_as_the_membership_ends_is_named_on_cancelling(world):
    world.set_clock(datetime(2030, 1, 19, 18, tzinfo=UTC))
    member = Member(world)
    book(world, "02-19")
    assert "19 February" in world.visitor().get(f"{member.url}/cancel").text_of(".notice.warn")


def test_the_cart_names_the_membership_that_pays_and_says_when_it_no_longer_does(world):
    Member(world).cancel()
    Member(world, "library")
    browser = world.signed_in()
    cart = browser.get(f"/buy/{on('01-22')}")
    assert "Clay club, for classes until 15 February 2030" in cart.text_of("#credits")
    cart = browser.get(f"/buy/{on('02-19')}")
    assert "not paid for after 15 February 2030" in cart.text_of("#unused-credits")


def test_a_seat_stays_paid_for_if_the_shop_moves_its_class_into_the_next_period(world):
    member = Member(world)
    book(world, "02-12")
    world.staff().fill_in(f"/staff/dates/{on('02-12')}/edit", starts="2030-02-20T18:00")
    go_to(world, "02-15")
    with world.app.app_context():
        assert member_seats.not_covered(changes.by_id(member.id)) == []


def test_classes_added_to_a_membership_that_had_none_are_not_given_in_this_period(world):
    Member(world, "library")
    change_plan(world, "library", classes=["drop-in"], credits=2)
    assert book(world, "01-22")["due"] == 2000
