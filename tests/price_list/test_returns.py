"""Which lines a return ends, and where its money goes."""

import pytest

from rules.actors import COMMAND_LINE
from services.orders import orders
from services.payments import returns
from tests.support.clients import PACK
from tests.support.price_list import BUNDLE, GIFT, family, gift_card
from tests.support.studio import FIRST, drop_in


def test_a_preview_fills_the_gift_card_and_leaves_only_the_rest_for_stripe(world):
    bought = world.buy(drop_in(2), family(2), gift_card=gift_card(world)[0])
    with world.app.app_context():
        order = orders.by_id(bought["id"])
        planned = returns.plan(order, order.passes[:3], as_credit=False)
        assert list(planned.by_tender.values()) == [5000, 1800]


def test_a_bundle_ends_with_its_last_part_and_no_sooner(world):
    order, statuses = world.buy(BUNDLE), []
    for product in ("numerical-pack", "verbal-pack", "glaze-app"):
        statuses.append(world.api.refund(order, products=[product]).json["status"])
    assert statuses == ["paid", "paid", "refunded"]


def test_a_seat_outlives_its_last_add_on(world):
    bought = world.buy(family())
    with world.app.app_context():
        order = orders.by_id(bought["id"])
        [clay] = (line for line in order.lines if line.is_add_on)
        assert returns.plan(order, [clay], as_credit=False).ending == [clay]


@pytest.mark.parametrize(("price", "credits"), [("0", 0), ("0.01", 1)])
def test_a_seat_becomes_a_credit_only_if_something_was_paid_for_it(world, staff, price, credits):
    typed = {"email": "al@example.com", "payment": "cash", "own_price": price}
    staff.fill_in(f"/staff/orders/new?item=date:{FIRST}", **typed)
    world.api.post(f"/dates/{FIRST}/cancel", {"credit": True})
    world.finish()
    assert world.credits() == credits


def test_the_amount_that_was_previewed_is_the_seats_price_even_if_it_becomes_a_credit(world):
    bought = world.buy(drop_in())
    with world.app.app_context():
        order = orders.by_id(bought["id"])
        returns.refund(order, None, COMMAND_LINE, expected=2000, as_credit=True)
    assert world.credits() == 1


def test_a_refund_at_stripe_takes_all_of_the_goods_before_any_of_a_gift_card(world):
    order = world.buy(PACK, GIFT)
    world.stripe.refund_in_dashboard(order["page"], amount=3500)
    world.finish()
    shares = world.sql("SELECT amount, tax FROM ledger_lines WHERE amount < 0 ORDER BY line_id")
    assert shares == [(-1500, 0), (-2000, 0)]
