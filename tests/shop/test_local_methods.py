import pytest

from tests.support.clients import PACK, seats
from tests.support.stripe_side import INDIA, INDIA_DECLINED
from tests.support.world import DAY, MINUTE, sample

WORKSHOP = "interview-march"


@pytest.mark.parametrize(
    ("method", "country", "currency"),
    [("upi", "IN", "INR"), ("pix", "BR", "BRL"), ("blik", "PL", "PLN"), ("ideal", "NL", "EUR")],
)
def test_a_local_method_has_its_own_button_and_proves_its_country(world, method, country, currency):
    document = sample()
    document["regions"]["euro"]["countries"].remove("NL")
    document["regions"]["india"] |= {
        "countries": [country],
        "currency": currency,
        "local_methods": [method],
    }
    document["products"]["numerical-pack"]["prices"] = {"india": 100}
    world.load(document)
    visitor = world.visitor(country)
    url = visitor.check_out(visitor.add(), method=method).location
    assert world.stripe.session(url)["payment_method_types"] == [method]
    world.stripe.pay(url, method=method)
    world.finish()
    assert world.order_at(url)["status"] == "paid"


def test_the_shops_own_local_methods_serve_standard_prices(world):
    document = sample()
    document["shop"] |= {"currency": "PLN", "local_methods": ["blik"]}
    world.load(document)
    assert world.api.post("/quotes", {"items": [seats()], "country": "IN"}).json["methods"] == [
        "card",
        "blik",
    ]


def test_upi_is_not_offered_beyond_its_range(world):
    world.load({"products": {"big": {"kind": "digital", "name": "Big", "price": 5000}}})
    assert world.visitor("IN").add("big").all("button[name=method]") == ["Pay ₹2,10,000"]


@pytest.mark.parametrize("stripe_refuses", [True, False])
def test_if_the_account_lacks_the_method_the_buyer_keeps_the_hold_and_is_offered_the_card(
    world, stripe_refuses
):
    world.stripe.switches.methods.remove("upi")
    world.stripe.switches.missing_method_is_refused = stripe_refuses
    visitor = world.visitor("IN")
    page = visitor.check_out(visitor.book(1, WORKSHOP), method="upi")
    world.finish()
    assert "UPI is not available just now" in page.text
    assert (world.api.seats(WORKSHOP)["held"], world.stripe.open_pages()) == (1, [])
    url = visitor.press(page, "button[value=card]").location
    world.stripe.pay(url, INDIA)
    world.finish()
    assert world.order_at(url)["status"] == "paid"


def test_through_the_api_a_missing_method_gives_a_card_page(world):
    world.stripe.switches.methods.remove("upi")
    order = world.api.checkout(PACK, country="IN", method="upi")
    assert (
        order["method"],
        world.stripe.session(order["checkout_url"])["payment_method_types"],
    ) == ("card", ["card"])


def test_after_a_decline_the_buyer_is_told_what_to_try_and_upi_keeps_the_hold(world):
    visitor = world.visitor("IN")
    card_page = visitor.check_out(visitor.book(1, WORKSHOP)).location
    world.stripe.pay(card_page, INDIA_DECLINED)
    world.finish()
    page = visitor.get(world.order_at(card_page)["url"])
    for told in (page, visitor.get("/cart")):
        assert "allow international use" in told.text
        assert "or pay with UPI" in told.text
    upi_page = visitor.press(page, "button[value=upi]").location
    world.finish()
    assert [each["url"] for each in world.stripe.open_pages()] == [upi_page]
    world.stripe.pay(upi_page, method="upi")
    world.finish()
    assert world.order_at(card_page)["status"] == "paid"


@pytest.mark.parametrize(
    ("succeeds", "outcome", "code_state"),
    [(True, "paid", "redeemed"), (False, "cancelled: payment_failed", "available")],
)
@pytest.mark.parametrize("webhooks", ["hold", "drop"])
def test_a_bank_debit_waits_outside_the_clocks_with_no_second_pay_button(
    world, succeeds, outcome, code_state, webhooks
):
    world.stripe.courier.mode = webhooks
    code, visitor = world.api.issue_code(percent=10), world.visitor("DE")
    visitor.add()
    url = visitor.check_out(visitor.apply(code)).location
    back = world.stripe.pay(url, method="sepa_debit")
    world.finish()
    world.wait(MINUTE)
    page, order = visitor.get(back), world.order_at(url)
    assert (page.text_of("h1"), page.all("button[name=method]")) == (
        "Your bank is processing the payment",
        [],
    )
    assert world.api.post(f"/orders/{order['id']}/checkout").json["error"] == "order_closed"

    assert visitor.check_out(visitor.add("verbal-pack")).status == 303
    world.wait(5 * DAY)
    assert (world.api.outcome(order), world.api.code_state(code), world.mail.messages) == (
        "pending",
        "reserved",
        [],
    )
    world.stripe.finish_debit(url, succeeds=succeeds)
    world.finish()
    world.wait(DAY)
    assert (world.api.outcome(order), world.api.code_state(code), len(world.mail.messages)) == (
        outcome,
        code_state,
        1,
    )


def test_a_bank_account_that_is_still_being_verified_waits_like_a_debit(world):
    order = world.api.checkout(PACK, country="DE")
    world.stripe.pay(url := order["checkout_url"], method="sepa_debit")
    world.stripe.intent(url)["status"] = "requires_action"
    world.finish()
    assert world.visitor().get(order["url"]).text_of("h1") == "Your bank is processing the payment"
    world.stripe.intent(url)["status"] = "processing"
    world.stripe.finish_debit(url, succeeds=True)
    world.finish()
    assert world.api.outcome(order) == "paid"


@pytest.mark.parametrize("button", ["pix", "card"])
def test_pix_costs_the_total_shown_by_its_own_button_or_among_the_accounts_methods(world, button):
    brazil = {"name": "Brazil", "countries": ["BR"], "currency": "BRL", "rate": 7}
    world.load({"regions": {"brazil": brazil | {"local_methods": ["pix"]}}})
    order = world.api.checkout(PACK, country="BR", method=button)
    world.stripe.pay(order["checkout_url"], method="pix")
    world.finish()
    assert world.api.outcome(order) == "paid"
    assert world.stripe.cost_to_buyer(order["checkout_url"]) == order["total"] == 10500
