"""A voucher is paid days after its page is done with, at a till or a bank."""

import pytest

from tests.support.clients import PACK, seats
from tests.support.world import DAY, HOUR, MINUTE

REGIONS = {
    "mexico": {"name": "Mexico", "countries": ["MX"], "currency": "MXN", "rate": 24},
    "brazil": {"name": "Brazil", "countries": ["BR"], "currency": "BRL", "rate": 7},
}


def with_voucher(world, **body):
    order = world.api.checkout(PACK, country="DE", **body)
    world.stripe.pay(order["checkout_url"], method="multibanco")
    world.finish()
    return order


def wait_days(world, days):
    for _ in range(days * 4):
        world.wait(6 * HOUR)


@pytest.mark.parametrize("webhooks", ["hold", "drop"])
def test_a_voucher_paid_on_its_last_day_is_a_sale(world, webhooks):
    world.stripe.courier.mode = webhooks
    code = world.api.issue_code(percent=10)
    order = with_voucher(world, code=code)
    wait_days(world, 6)
    assert (world.api.outcome(order), world.api.code_state(code)) == ("pending", "reserved")
    world.stripe.finish_debit(order["checkout_url"], succeeds=True)
    world.finish()
    world.wait(3 * HOUR)
    assert (world.api.outcome(order), world.stripe.refunds()) == ("paid", [])
    assert world.mail.news == [f"Your order is confirmed (order {order['id']})"]


@pytest.mark.parametrize("webhooks", ["hold", "drop"])
def test_an_order_ends_only_when_stripe_says_that_its_voucher_has_run_out(world, webhooks):
    world.stripe.courier.mode = webhooks
    order = with_voucher(world)
    world.wait(7 * DAY - MINUTE)
    assert world.api.outcome(order) == "pending"
    world.wait(3 * HOUR)
    assert world.api.outcome(order) == "cancelled: payment_failed"
    assert world.mail.news == [f"Your payment did not go through (order {order['id']})"]


def test_the_buyer_is_led_to_the_voucher_and_staff_cannot_end_its_order(world):
    order, staff = with_voucher(world), world.staff()
    page = world.visitor().get(order["url"])
    assert (page.text_of("h1"), "no need to pay again" in page.text) == ("One step is left", False)
    assert page.html.select_one("#order .primary")["href"] == f"{order['checkout_url']}/voucher"
    page = staff.get(f"/staff/orders/{order['id']}")
    assert ("A bank debit or a voucher is on its way" in page.text, "in cash" in page.text) == (
        True,
        False,
    )


@pytest.mark.parametrize("item", [PACK, seats(1, "interview-march")])
@pytest.mark.parametrize("country", ["MX", "BR"])
def test_no_page_offers_a_method_that_has_no_refunds(world, item, country):
    world.load({"regions": REGIONS})
    page = world.stripe.session(world.api.checkout(item, country=country)["checkout_url"])
    assert page["currency"] == {"MX": "mxn", "BR": "brl"}[country]
    assert {"oxxo", "boleto"}.isdisjoint(page["payment_method_types"])
