import pytest

from tests.support.clients import PACK, seats
from tests.support.mailbox import text_of
from tests.support.stripe_side import (
    CANCEL,
    CAPTURE,
    DECLINED,
    INDIA,
    INDIA_DECLINED,
    NO_COUNTRY,
    US,
)
from tests.support.world import MINUTE

WORKSHOP = seats(2, "interview-march")


def test_a_refused_buyer_clears_the_cookie_and_buys_with_the_right_card(world):
    visitor = world.visitor("IN")
    first = visitor.check_out(visitor.add(), name="Asha").location
    redirect = visitor.get(world.stripe.pay(first, US), follow=False)
    assert (redirect.status, redirect.location) == (
        303,
        "http://localhost/pricing?card_check=refused",
    )
    cookie = visitor.cookie("region_opt_out")
    assert (cookie.max_age, cookie.http_only) == (30 * 86400, False)
    assert (world.stripe.intent(first)["status"], world.stripe.calls(CAPTURE)) == ("canceled", [])

    page = visitor.get(redirect.location)
    assert page.text_of("#numerical-pack .price") == "£15"
    assert "we released the authorisation" in page.text_of("dialog")
    assert visitor.press(page, "#try-regional").text_of("#numerical-pack .price") == "₹630"

    cart = visitor.get("/cart")
    assert (cart.value("email"), cart.value("name")) == ("buyer@example.com", "Asha")
    second = visitor.check_out(cart).location
    back = world.stripe.pay(second, INDIA)
    world.finish()
    world.wait(MINUTE)
    assert second != first
    assert "You paid ₹630" in visitor.get(back).text
    assert world.mail.news == [f"Your order is confirmed (order {world.order_at(second)['id']})"]
    assert (world.stripe.takings(), world.audit(stripe=True)) == (63000, [])


def test_a_refusal_gives_back_seats_and_code_and_mails_a_buyer_who_closed_the_tab(world):
    code = world.api.issue_code(percent=10)
    order = world.buy(WORKSHOP, country="IN", code=code, card=US)
    world.wait(10)
    assert (order["status"], order["reason"], order["refunded"]) == ("cancelled", "card_country", 0)
    assert (world.api.seats("interview-march")["free"], world.api.code_state(code)) == (
        40,
        "available",
    )
    [message] = world.mail.messages
    assert "We released the ₹1,512 authorisation" in text_of(message)
    assert "several days" in text_of(message)
    assert "You have not been charged" in world.visitor().get(order["url"]).text


def test_a_refused_buyer_goes_back_to_the_sellers_own_page(world):
    order = world.api.checkout(PACK, country="IN", cancel_url="https://app.example/plans?a=1#top")
    page = world.visitor().get(world.stripe.pay(order["checkout_url"], US))
    assert page.location == "https://app.example/plans?a=1&card_check=refused#top"
    world.wait(10)
    assert "We could not accept your card" in world.mail.subjects[0]


def test_a_card_of_unknown_country_is_refused(world):
    order = world.buy(PACK, country="IN", card=NO_COUNTRY)
    assert (order["reason"], world.stripe.takings()) == ("card_country", 0)


def test_without_a_discount_any_card_will_do(world):
    assert world.buy(WORKSHOP, country="US", card=NO_COUNTRY)["status"] == "paid"


def test_a_method_that_stripe_let_through_does_not_prove_the_country(world):
    order = world.api.checkout(PACK, country="IN")
    world.stripe.session(order["checkout_url"])["wallet_options"] = None
    world.stripe.pay(order["checkout_url"], method="link")
    world.finish()
    assert world.api.outcome(order) == "cancelled: card_country"


def test_a_decline_ends_nothing(world):
    code = world.api.issue_code(percent=10)
    order = world.buy(seats(2), code=code, card=DECLINED)
    assert (order["status"], order["checkout_url"]) == ("pending", order["page"])
    assert (world.api.seats()["held"], world.api.code_state(code)) == (2, "reserved")
    world.stripe.pay(order["page"])
    world.finish()
    assert (world.api.outcome(order), world.api.code_state(code)) == ("paid", "redeemed")


def test_a_decline_is_recorded_from_its_event_after_stripe_has_wiped_it(world):
    url = world.api.checkout(PACK, country="IN")["checkout_url"]
    world.stripe.pay(url, INDIA_DECLINED)
    world.stripe.pay(url, INDIA)
    for event in world.stripe.drop_events() * 2:
        world.stripe.courier.deliver(event, under_new_id=True)
    assert world.sql("SELECT code, card_country FROM declines") == [
        ("transaction_not_allowed", "IN")
    ]


@pytest.mark.parametrize(
    ("declined", "authorised", "outcome"),
    [(INDIA_DECLINED, US, "cancelled: card_country"), (DECLINED, INDIA, "paid")],
)
def test_the_verdict_is_on_the_card_that_was_authorised(world, declined, authorised, outcome):
    order = world.api.checkout(PACK, country="IN")
    world.visitor().get(world.stripe.pay(order["checkout_url"], declined))
    world.finish()
    world.stripe.pay(order["checkout_url"], authorised)
    world.finish()
    assert world.api.outcome(order) == outcome


def test_a_wrong_card_captured_in_stripes_dashboard_is_refunded(world):
    order = world.api.checkout(PACK, country="IN")
    world.stripe.pay(order["checkout_url"], US)
    world.stripe.capture_in_dashboard(order["checkout_url"])
    world.finish()
    assert world.api.outcome(order) == "cancelled: card_country"
    assert world.stripe.refunds() == [(63000, "succeeded")]


def test_if_the_release_fails_the_buyer_is_told_so_and_the_sweep_finishes_it(world):
    order, visitor = world.api.checkout(PACK, country="IN"), world.visitor("IN")
    world.stripe.fail(CANCEL, status=429)
    page = visitor.get(world.stripe.pay(order["checkout_url"], US))
    assert "We are releasing the ₹630 authorisation" in page.text
    world.wait(15)
    assert world.stripe.intent(order["checkout_url"])["status"] == "canceled"
