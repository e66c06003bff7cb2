"""Staff add credits, take them off and change their expiry."""

from datetime import UTC, datetime

import pytest

from tests.support.clients import seats
from tests.support.people import THREE_PACK, newest_pack
from tests.support.studio import FIRST

EXPIRY = "#extending .primary"


@pytest.mark.parametrize(
    ("changes", "spent", "refund"),
    [([5], 0, 4800), ([5], 1, 3200), ([-1], 0, 3200), ([-3, 9], 0, 4800), ([2, -4], 1, 0)],
)
def test_a_refund_pays_only_for_what_was_bought_and_is_left(world, staff, changes, spent, refund):
    order = world.buy(THREE_PACK)
    url, code = newest_pack(world)
    for change in changes:
        staff.fill_in(url, what="add" if change > 0 else "take", number=abs(change), reason="Why")
    if spent:
        booking = world.api.checkout(seats(spent, FIRST), code=code)
        assert booking["id"] in staff.get(url).text_of("#history")
    assert world.credits() == 3 + sum(changes) - spent
    stale = staff.get(url)
    world.api.refund(order)
    world.finish()
    assert (sum(amount for amount, _ in world.stripe.refunds()), world.credits()) == (refund, 0)
    refused = staff.press(stale, "#adjusting .primary", what="add", number="1", reason="Late")
    assert ("These credits" in refused.text_of("#results [role=alert]"), world.credits()) == (
        True,
        0,
    )


def test_an_expired_pack_is_revived_to_the_end_of_the_shops_day(world, staff):
    world.buy(THREE_PACK)
    url, code = newest_pack(world)
    staff.fill_in(url, EXPIRY, day="2030-01-15", why="A slip")
    world.set_clock(datetime(2030, 1, 16, tzinfo=UTC))
    assert world.api.try_checkout(seats(1, FIRST), code=code).status_code == 409
    assert "it has expired" in staff.fill_in(url, what="add", number="1", reason="Sorry").text
    page = staff.fill_in(url, EXPIRY, day="2030-06-30", why="Was ill")
    assert "from 15 January 2030 to 30 June 2030: Was ill" in page.text_of("#history")
    [(end,)] = world.sql("SELECT valid_until FROM grants WHERE kind = 'credits'")
    assert str(end).startswith("2030-06-30 23:00")
    assert world.api.checkout(seats(1, FIRST), code=code)["status"] == "paid"


def test_a_change_that_cannot_be_made_says_why_and_changes_nothing(world, staff):
    world.buy(THREE_PACK)
    url, _ = newest_pack(world)
    for typed, said in (
        ({"what": "take", "number": "4", "reason": "Why"}, "at most 3 credits"),
        ({"what": "add", "number": "-1", "reason": "Why"}, "from 1 to 1,000"),
        ({"what": "add", "number": "1"}, "This is required"),
    ):
        assert said in staff.fill_in(url, **typed).text
    for day, said in (("2030-01-14", "from today"), ("9999-12-31", "ten years"), ("x", "such as")):
        assert said in staff.fill_in(url, EXPIRY, day=day, why="Why").text
    assert world.sql("SELECT why FROM balance_entries") == [("issued",)]
