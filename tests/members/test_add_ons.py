"""Seats that a membership or a pack paid for, with a fee that was paid in money."""

import pytest

from tests.support.clients import AGREE, seats
from tests.support.mailbox import text_of
from tests.support.members import Member, go_to, on, subjects
from tests.support.studio import studio

PACK = {"product": "three-pack"}


@pytest.fixture(autouse=True)
def with_a_clay_fee(world, with_memberships):
    clay = {"clay": {"name": "Clay", "price": "6.50", "required": True}}
    world.load({"products": {"drop-in": studio()["products"]["drop-in"] | {"add_ons": clay}}})


def book(world, number=1):
    return world.buy(seats(number, on("02-19")), use_credits=True)


def told_of_seats(world):
    world.finish()
    return [text_of(it) for it in world.mail.messages if "seat is cancelled" in it["Subject"]]


def test_seats_that_are_released_together_make_one_refund_and_are_told_once(world):
    member, order = Member(world), book(world, 2)
    member.cancel()
    go_to(world, "02-16")
    [told] = told_of_seats(world)
    assert all(code in told for code in (*order["passes"], "no longer pays"))
    assert world.stripe.refunds() == [(1300, "succeeded")]
    assert subjects(world).count("A refund of £13") == 1


def test_a_buyer_is_told_whether_their_credits_came_back(world):
    pack = world.buy(PACK)
    world.api.refund(book(world, 2))
    [back] = told_of_seats(world)
    book(world, 2)
    world.stripe.dispute(pack["page"], "lost")
    _, gone = told_of_seats(world)
    assert ("is back" in back, "is back" in gone) == (True, False)
    assert "cannot be used again" in gone
    assert world.stripe.refunds() == [(1300, "succeeded")] * 2


def test_erasing_a_member_names_the_fees_that_go_back_and_leaves_none_owed(world):
    Member(world)
    book(world)
    owner = world.staff()

    def erase():
        button = "#erasing .primary"
        return owner.fill_in("/staff/privacy", button, erase="buyer@example.com", agree=False)

    booking = {"email": "buyer@example.com", "payment": "cash", "credits": "y"}
    in_cash = owner.fill_in(f"/staff/orders/new?item=date:{on('01-15')}", **booking)
    refused = erase()
    assert ("Refund that seat first" in refused.text, refused.html.select(AGREE)) == (True, [])
    go_to(world, "01-16")
    asked = erase()
    assert "£6.50 of add-ons" in asked.text
    assert in_cash.url.rpartition("/")[2] not in asked.text
    owner.press(asked, AGREE)
    world.finish()
    assert (world.stripe.refunds(), world.concerns()) == ([(650, "succeeded")], [])


def test_a_member_is_not_erased_while_a_dispute_would_keep_their_fees_from_going_back(world):
    Member(world)
    order, owner = book(world), world.staff()

    def erase(dispute):
        world.stripe.dispute(order["page"], dispute)
        world.finish()
        return owner.fill_in("/staff/privacy", "#erasing .primary", erase="buyer@example.com")

    assert "A dispute keeps Stripe from refunding" in erase(None).text
    assert world.sql("SELECT email FROM customers") == [("buyer@example.com",)]
    erase("won")
    world.finish()
    assert world.sql("SELECT email FROM customers") == []
    assert world.stripe.refunds() == [(650, "succeeded")]
