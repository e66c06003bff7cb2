"""An order's earlier page is paid after a later one was opened, or after the order ended."""

import pytest

from tests.support.clients import seats
from tests.support.stripe_side import CAPTURE, INDIA, US
from tests.support.world import MINUTE

WORKSHOP = "interview-march"


@pytest.fixture
def order(world):
    world.stripe.switches.approval_outlives_page = True
    return world.api.checkout(seats(1, WORKSHOP), country="IN")


def open_page(world, order, method):
    return world.api.post(f"/orders/{order['id']}/checkout", {"method": method}).json[
        "checkout_url"
    ]


def test_a_card_refused_on_an_old_page_leaves_the_new_page_payable(world, order):
    world.stripe.begin_approval(order["checkout_url"], US)
    upi = open_page(world, order, "upi")
    world.stripe.approve(order["checkout_url"])
    world.finish()
    assert world.api.outcome(order) == "pending"
    world.stripe.pay(upi, method="upi")
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings()) == ("paid", 84000)


def test_releasing_a_second_card_leaves_the_first_to_be_captured(world, order):
    world.stripe.begin_approval(order["checkout_url"], INDIA)
    open_page(world, order, "upi")
    world.stripe.fail(CAPTURE, status=429, times=99)
    world.stripe.pay(open_page(world, order, "card"), INDIA)
    world.finish()
    world.stripe.approve(order["checkout_url"])
    world.finish()
    assert world.stripe.intent(order["checkout_url"])["status"] == "canceled"
    world.stripe.mend()
    world.wait(MINUTE)
    assert (world.api.outcome(order), world.stripe.takings()) == ("paid", 84000)


def test_a_payment_for_a_withdrawn_order_takes_no_seat(world, order):
    free = world.api.seats(WORKSHOP)["free"]
    world.stripe.begin_approval(order["checkout_url"], INDIA)
    world.visitor().act(order["url"], "/cancel")
    world.stripe.approve(order["checkout_url"])
    world.finish()
    assert world.stripe.intent(order["checkout_url"])["status"] == "canceled"
    assert world.api.seats(WORKSHOP) == {"held": 0, "sold": 0, "free": free + 1}


def test_a_page_expired_at_stripe_ends_its_order_at_once(world, order):
    world.stripe.expire_elsewhere(order["checkout_url"])
    world.finish()
    assert (world.api.outcome(order), world.api.seats(WORKSHOP)["held"]) == (
        "cancelled: expired",
        0,
    )
