import re
import time

import pytest

from tests.support.clients import PACK, seats
from tests.support.world import sample

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
CUBOT = (
    "Mozilla/5.0 (Linux; Android 11; CUBOT X50) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/120.0.0.0 Mobile Safari/537.36"
)
IN_APP = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, "
    "like Gecko) Mobile/15E148 Instagram 350.0.0"
)
AN_INDIAN_ADDRESS = "49.36.0.1"


def price_seen(visitor, product="numerical-pack"):
    return visitor.get("/pricing").text_of(f"#{product} .price")


@pytest.mark.parametrize(
    ("country", "shown", "currency", "on_the_wire"),
    [
        ("GB", "£15", "gbp", 1500),
        ("US", "$22", "usd", 2200),
        ("DE", "€18", "eur", 1800),
        ("JP", "¥3,000", "jpy", 3000),
        ("IN", "₹630", "inr", 63000),
    ],
)
def test_each_region_sees_and_is_charged_its_own_price(
    world, country, shown, currency, on_the_wire
):
    visitor = world.visitor(country)
    assert price_seen(visitor) == shown
    session = world.stripe.session(visitor.check_out(visitor.add()).location)
    assert (session["currency"], session["amount_total"]) == (currency, on_the_wire)


@pytest.mark.parametrize("country", ["IN", "US"])
def test_a_crawler_sees_standard_prices(world, country):
    assert price_seen(world.visitor(country, user_agent=GOOGLEBOT)) == "£15"


def test_the_crawler_rule_never_decides_a_charge(world):
    visitor = world.visitor("US", user_agent=GOOGLEBOT)
    cart = visitor.add()
    assert cart.text_of(".total") == "Total $22"
    assert world.stripe.session(visitor.check_out(cart).location)["amount_total"] == 2200


@pytest.mark.parametrize("user_agent", [CUBOT, IN_APP])
def test_odd_phones_and_in_app_browsers_are_people(world, user_agent):
    visitor = world.visitor("IN", user_agent=user_agent)
    assert price_seen(visitor) == "₹630"
    assert world.stripe.session(visitor.check_out(visitor.add()).location)["amount_total"] == 63000


def test_a_huge_user_agent_is_answered_quickly(world):
    started = time.monotonic()
    assert world.visitor("IN", user_agent="a " * 4000).get("/pricing").status == 200
    assert time.monotonic() - started < 2


def test_a_country_header_that_was_not_configured_is_ignored(world):
    world.configure(country_header=None)
    assert price_seen(world.visitor("IN")) == "£15"


@pytest.mark.parametrize("address", [AN_INDIAN_ADDRESS, f"::ffff:{AN_INDIAN_ADDRESS}"])
def test_without_a_header_the_address_decides(world, address):
    world.configure(country_header=None)
    assert price_seen(world.visitor(address=address)) == "₹630"


def test_a_forwarded_address_is_ignored_unless_a_proxy_is_trusted(world):
    world.configure(country_header=None)
    page = world.visitor().get("/pricing", headers={"X-Forwarded-For": AN_INDIAN_ADDRESS})
    assert page.text_of("#numerical-pack .price") == "£15"


@pytest.mark.parametrize("country", ["XX", "T1", " ", "India", "IN,US", None])
def test_an_unknown_country_gets_standard_prices(world, country):
    assert price_seen(world.visitor(country, address=AN_INDIAN_ADDRESS)) == "£15"


@pytest.mark.parametrize(("country", "shown"), [("IN", "£15"), ("US", "$22")])
def test_the_opt_out_cookie_can_only_raise_a_price(world, country, shown):
    visitor = world.visitor(country)
    visitor.client.set_cookie("region_opt_out", "1")
    assert price_seen(visitor) == shown
    assert visitor.add().text_of(".total") == f"Total {shown}"


def test_a_visitor_is_told_of_the_card_check_and_can_choose_standard_prices(world):
    visitor = world.visitor("IN")
    cart = visitor.add()
    assert "65% off in India. Pay with UPI, or a card issued in India;" in cart.text
    cart = visitor.press(cart, "button[value=standard]")
    assert cart.text_of(".total") == "Total £15"
    assert visitor.press(cart, "button[value=regional]").text_of(".total") == "Total ₹630"


def test_a_region_that_changes_before_checkout_is_shown_and_confirmed(world):
    visitor = world.visitor("IN")
    cart = visitor.add()
    visitor.country = "US"
    again = visitor.check_out(cart)
    assert (again.url, world.stripe.calls()) == ("/cart", [])
    assert "The total is now $22" in again.text
    assert again.value("email") == "buyer@example.com"
    assert world.stripe.session(visitor.check_out(again).location)["amount_total"] == 2200


def test_a_price_that_changes_before_checkout_is_shown_and_confirmed(world):
    visitor = world.visitor()
    cart = visitor.add()
    dearer = sample()
    dearer["products"]["numerical-pack"]["price"] = "16.50"
    world.load(dearer)
    again = visitor.check_out(cart)
    assert "The total is now £16.50" in again.text
    assert world.stripe.session(visitor.check_out(again).location)["amount_total"] == 1650


def test_a_cart_changed_in_another_tab_is_confirmed_even_at_the_same_total(world):
    visitor = world.visitor()
    first_tab = visitor.book(1, "wheel-march")
    visitor.press(visitor.book(1, "wheel-april"), "#remove_date-wheel-march")
    assert "has changed since you last saw it" in visitor.check_out(first_tab).text
    assert world.stripe.calls() == []


def test_a_discount_is_spread_so_that_page_stripe_and_receipt_add_up(world):
    visitor = world.visitor()
    visitor.book(3)
    cart = visitor.apply(world.api.issue_code(amount=1000, currency="GBP"))
    assert cart.all(".receipt td") == ["£45 £41.67", "£45 £41.67", "£45 £41.66", "£10", "£125"]
    url = visitor.check_out(cart).location
    sent = [
        (line["quantity"], line["price_data"]["unit_amount"])
        for line in world.stripe.params(url)["line_items"]
    ]
    assert sent == [(2, 4167), (1, 4166)]
    back = world.stripe.pay(url)
    world.finish()
    assert visitor.get(back).all(".receipt td") == ["£41.67", "£41.67", "£41.66", "£125", "£10"]
    receipt = world.mail.messages[0].get_body(("plain",)).get_content()
    assert re.findall(r"^(\d ×|Total).*: (£\S+)", receipt, re.MULTILINE) == [
        ("2 ×", "£83.34"),
        ("1 ×", "£41.66"),
        ("Total", "£125"),
    ]


@pytest.mark.parametrize(("country", "date"), [("GB", "wheel-march"), ("IN", "interview-march")])
def test_a_full_discount_needs_no_stripe_but_takes_a_seat_and_spends_the_code(world, country, date):
    code, visitor = world.api.issue_code(percent=100), world.visitor(country)
    visitor.book(1, date)
    page = visitor.check_out(visitor.apply(code))
    world.work()
    assert "There was nothing to pay" in page.text
    assert len(page.all(".pass")) == len(world.mail.messages) == 1
    assert world.stripe.calls() == []
    assert (world.api.seats(date)["sold"], world.api.code_state(code)) == (1, "redeemed")


def test_an_amount_code_cannot_make_a_checked_price_free(world):
    code = world.api.issue_code(amount=63000, currency="INR")
    refused = world.api.try_checkout(PACK, country="IN", code=code)
    assert (refused.status_code, refused.json["error"]) == (409, "code_unavailable")
    assert world.api.code_state(code) == "available"


def test_a_mixed_cart_is_at_standard_prices_and_says_so(world):
    visitor = world.visitor("IN")
    visitor.add()
    cart = visitor.book(1)
    assert cart.text_of(".total") == "Total £60"
    assert "all of it is at standard prices" in cart.text


def test_the_page_shows_seats_left_and_is_never_cached(world):
    world.api.checkout(seats(3))
    world.buy(seats(8, "wheel-april"))
    page = world.visitor().get("/")
    assert "Sat 9 March 2030, 10:00 GMT 5 seats left" in page.text_of("#wheel-march")
    assert page.text_of("#wheel-april").endswith("10:00 BST Sold out Join the waitlist")
    assert page.headers["Cache-Control"] == "private, no-store"


def test_a_page_that_was_rendered_before_is_never_stale_and_has_each_visitors_own_token(world):
    assert "8 seats left" in world.visitor().get("/pricing").text_of("#wheel-march")
    world.api.checkout(seats(3))
    assert "5 seats left" in world.visitor().get("/pricing").text_of("#wheel-march")
    world.load({"products": {"verbal-pack": {"kind": "digital", "name": "Verbal", "price": 11}}})
    assert [world.visitor().add("verbal-pack").text_of(".total") for _ in range(2)] == [
        "Total £11"
    ] * 2
    assert price_seen(world.visitor(), "verbal-pack") == "£11"


def test_the_page_takes_one_statement(world):
    visitor = world.visitor("IN")
    visitor.get("/pricing")
    with world.statements() as statements:
        visitor.get("/pricing")
    assert len(statements) == 1
