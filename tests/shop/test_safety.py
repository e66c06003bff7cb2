import logging
from collections import Counter
from contextlib import contextmanager

import pytest
from pydantic import SecretStr

from app import create_app
from gateways.logs import JsonLines
from models.database import disconnect
from rules.errors import NotSetUp
from services.upkeep import modes
from settings import Settings
from tests.support.clients import PACK, Visitor, seats
from tests.support.databases import start_migrated
from tests.support.stripe_side import CREATE, REFUND_FAILS
from tests.support.studio import drop_in, studio
from tests.support.world import DAY, MINUTE


def start_with(world, key):
    world.configure(stripe_secret_key=SecretStr(key))
    with world.app.app_context():
        modes.enter()


def is_throttled(answer):
    assert answer.location or "too many tries" in answer.text
    return not answer.location


def test_one_visitor_who_starts_200_checkouts_is_throttled_and_others_can_buy(world):
    greedy, neighbour = world.visitor(), world.visitor()
    action, fields = greedy.add().form_for("button[name=method]")
    answers = (
        greedy.request("POST", action, data=fields.to_dict() | {"email": f"{n}@example.com"})
        for n in range(200)
    )
    assert Counter(map(is_throttled, answers)) == {False: 20, True: 180}
    assert len(world.stripe.calls(CREATE)) == 20
    assert neighbour.check_out(neighbour.book()).status == 303


def test_throwing_cookies_away_meets_the_limit_on_the_address(world):
    def check_out(address):
        visitor = world.visitor(address=address)
        return is_throttled(visitor.check_out(visitor.get("/buy/numerical-pack")))

    assert not check_out("192.0.2.1")
    world.sql("UPDATE counters SET count = 119 WHERE key LIKE 'checkout-address%'")
    assert [check_out(address) for address in ("192.0.2.1", "192.0.2.1", "192.0.2.2")] == [
        False,
        True,
        False,
    ]
    world.skip(10 * MINUTE)
    assert not check_out("192.0.2.1")


def test_guessing_codes_is_throttled_by_every_way_in_but_real_codes_do_not_count(world):
    real, visitor = [world.api.issue_code(percent=10) for _ in range(2)], world.visitor()
    visitor.add()
    for number in range(12):
        assert visitor.apply(real[number % 2]).text_of(".total") == "Total £13.50"
    for number in range(10):
        visitor.get(f"/pricing?code=GUESS{number}")
    for page in (visitor.apply(real[0]), visitor.get(f"/buy/numerical-pack?code={real[0]}")):
        assert ("too many tries" in page.text, page.text_of(".total")) == (True, "Total £15")


def test_when_stripe_is_busy_the_buyer_keeps_the_hold_and_the_page_retries(world):
    world.stripe.fail(CREATE, status=429, times=2)
    visitor = world.visitor()
    page = visitor.check_out(visitor.book())
    assert (page.text_of("h1"), world.api.seats()["held"]) == ("One moment", 1)
    page = visitor.press(visitor.press(page, "#retry button"), "#retry button")
    assert [each["url"] for each in world.stripe.open_pages()] == [page.location]


def test_pages_have_a_strict_policy_and_leak_no_referrer(world):
    headers = world.visitor().get(world.api.checkout(PACK)["url"]).headers
    policy = headers["Content-Security-Policy"]
    assert (
        "default-src 'self'" in policy,
        "frame-ancestors 'none'" in policy,
        "unsafe" in policy,
    ) == (True, True, False)
    assert (headers["X-Frame-Options"], headers["Referrer-Policy"]) == ("DENY", "same-origin")


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("path", ["/staff/login", "/static/missing.css", "/api/v1/orders"])
def test_only_a_shop_on_https_tells_browsers_to_insist_on_it(tmp_path, scheme, path):
    with shop_at(f"{scheme}://localhost", tmp_path) as app:
        headers = app.test_client().get(path).headers
    assert headers.get("Strict-Transport-Security") == {"https": "max-age=31536000"}.get(scheme)
    assert headers.getlist("X-Content-Type-Options") == ["nosniff"]


def test_the_cookie_is_hidden_from_scripts_other_sites_and_plain_http(tmp_path):
    with shop_at("https://localhost", tmp_path) as app:
        cookie = app.test_client().get("/staff/login").headers["Set-Cookie"]
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))


@contextmanager
def shop_at(url, folder):
    start_migrated(folder)
    app = create_app(Settings(data_dir=folder, public_url=url))
    yield app
    disconnect(app)


@pytest.mark.parametrize(
    "message",
    [
        "Exception on /orders/SECRET-x_y/pay [POST]",
        "Error handling request /checkout/card-check?session_id=SECRET",
        "refused <SECRET@example.com>",
        "duplicate key\nDETAIL:  Key (token)=(SECRET) already exists.",
        "bad key sk_live_SECRET",
        "GET /staff/password/SECRET.abc",
    ],
)
def test_what_a_library_puts_in_a_message_is_hidden(message):
    assert "SECRET" not in JsonLines().format(
        logging.makeLogRecord({"msg": message, "levelname": "ERROR"})
    )


def test_going_live_ends_test_orders_but_not_cash_ones(world, caplog):
    paid, held, staff = world.buy(seats(), PACK), world.api.checkout(seats()), world.staff()
    staff.fill_in("/staff/orders/new", item="date:wheel-march", name="Real", payment="cash")
    start_with(world, "sk_live_x")
    assert (world.api.scan(paid["passes"][0]), world.api.outcome(held)) == (
        "void",
        "cancelled: withdrawn",
    )
    assert (world.api.seats()["free"], staff.get("/staff").all("#takings section")[0]) == (
        7,
        "Today £45",
    )
    assert world.api.get("/entitlements?email=buyer@example.com").json == {"products": []}
    assert {world.stripe.courier.deliver(event) for event in world.stripe.courier.events} == {200}
    session = world.stripe.session(held["checkout_url"])["id"]
    world.visitor().get(f"/checkout/card-check?session_id={session}")
    world.wait(DAY)
    assert "Stripe answered" not in caplog.text  # as it would to a live key asking for a test page
    assert world.sql("SELECT id FROM attempts WHERE next_check_at IS NOT NULL") == []


def test_going_live_leaves_no_debt_of_a_test_order_and_ends_no_seat_that_real_credits_paid_for(
    world,
):
    world.load(studio())
    staff = world.staff()
    world.api.refund(world.buy(PACK, card=REFUND_FAILS))
    world.stripe.dispute(world.buy(PACK)["page"])
    for _ in range(2):
        world.wait(MINUTE)
    world.finish()
    staff.fill_in("/staff/orders/new", item="product:three-pack", name="Real", payment="cash")
    [(code,)] = world.sql("SELECT code FROM grants WHERE kind = 'credits'")
    booked = world.api.checkout(drop_in(), code=code)
    assert world.concerns() == ["failed refund", "dispute"]
    start_with(world, "sk_live_x")
    assert (world.concerns(), world.api.outcome(booked)) == ([], "paid")


def test_cash_for_a_link_on_which_a_test_card_was_refused_is_no_real_money_at_stripe(world):
    link = world.api.link(PACK, country="IN")
    world.stripe.pay(world.visitor().fill_in(link["url"], "button[name=method]").location)
    world.finish()
    world.staff().act(f"/staff/orders/{link['id']}", "/cash")
    start_with(world, "sk_test_x")
    assert world.api.outcome(link) == "paid"


def test_a_shop_that_has_taken_real_money_will_not_start_with_a_test_key(world):
    world.buy(PACK)
    world.sql("UPDATE orders SET live = TRUE")
    with pytest.raises(NotSetUp, match="has taken real money"):
        start_with(world, "sk_test_x")


def test_metrics_need_a_key(world):
    world.buy(PACK)
    assert world.visitor().get("/metrics").status == 401
    assert (
        'holdfirst_orders{state="paid"} 1.0'
        in world.api.client.get("/metrics", headers=world.api.headers).text
    )


@pytest.mark.parametrize(
    ("settings", "price"),
    [
        ({"public_url": "https://localhost"}, "₹630"),
        ({"public_url": "https://localhost", "proxies": 0}, "£15"),
        ({"public_url": "https://localhost", "proxies": 2}, "$22"),
        ({}, "£15"),
        ({"proxies": 1}, "₹630"),
    ],
)
def test_a_visitors_address_is_taken_from_the_proxy_that_https_implies(world, settings, price):
    app = create_app(world.rig.settings.model_copy(update={"country_header": None} | settings))
    claimed, seen_by_proxy = "8.8.8.8", "49.44.0.1"  # in the United States, and in India
    page = Visitor(app).get("/pricing", headers={"X-Forwarded-For": f"{claimed}, {seen_by_proxy}"})
    disconnect(app)
    assert page.text_of("#numerical-pack .price") == price
