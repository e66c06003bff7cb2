import hashlib
from datetime import UTC, datetime

import pytest

from tests.support.clients import PACK, seats
from tests.support.stripe_side import CREATE
from tests.support.world import HOUR, MINUTE, sample

CARD_CHECK = "http://localhost/checkout/card-check?session_id={CHECKOUT_SESSION_ID}"


def retry(world, failed):
    return world.api.post(f"/orders/{failed.json['order']}/checkout")


def test_the_key_on_the_wire_is_the_key_of_the_body_on_the_wire(world):
    world.api.checkout(PACK, country="IN", email="o'brien+shop@example.com")
    world.api.checkout(seats(2), success_url="https://app.example/ünï?a=[1]&b=c d")
    assert len(world.stripe.calls(CREATE)) == 2
    for call in world.stripe.calls(CREATE):
        fields = world.stripe.fields_sent(call)
        attempt, bucket = (
            fields["metadata[holdfirst_attempt]"],
            int(fields["expires_at"]) // HOUR - 23,
        )
        digest = hashlib.sha256(call.body.encode()).hexdigest()[:16]
        assert call.key == f"holdfirst-checkout-{attempt}-{bucket}-{digest}"


@pytest.mark.parametrize(
    "fault", [{"lose": True, "when": "after"}, {"lose": True}, {"status": 409}, {"status": 429}]
)
def test_a_retry_in_the_next_hour_resends_the_same_attempt(world, fault):
    world.set_clock(datetime(2030, 1, 15, 10, 59, 59, tzinfo=UTC))
    world.stripe.fail(CREATE, **fault)
    failed = world.api.try_checkout(seats())
    world.skip(2)
    url = retry(world, failed).json["checkout_url"]
    first, second = world.stripe.calls(CREATE)
    assert first == second
    assert [page["url"] for page in world.stripe.open_pages()] == [url]


def test_a_buyer_who_tries_again_in_the_next_hour_has_one_payable_page(world):
    world.set_clock(datetime(2030, 1, 15, 10, 59, 59, tzinfo=UTC))
    visitor = world.visitor()
    first = visitor.check_out(visitor.add()).location
    world.skip(2)
    assert visitor.check_out().location == first
    assert len(world.stripe.open_pages()) == 1


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_500_is_reported_and_the_next_try_uses_a_new_key(world, when):
    world.stripe.fail(CREATE, status=500, when=when)
    failed = world.api.try_checkout(seats())
    assert (failed.status_code, failed.json["error"]) == (502, "upstream_refused")
    assert failed.json["upstream_status"] == 500
    assert failed.json["message"] == "Stripe answered with an error. Please try again."
    url = retry(world, failed).json["checkout_url"]
    assert len({call.key for call in world.stripe.calls(CREATE)}) == 2
    world.stripe.pay(url)
    world.finish()
    assert (world.order_at(url)["status"], world.api.seats()["sold"]) == ("paid", 1)


def test_a_visitor_keeps_the_hold_and_can_try_again(world):
    world.stripe.fail(CREATE, status=500)
    visitor = world.visitor()
    failed = visitor.check_out(visitor.book())
    assert (failed.status, world.api.seats()["held"]) == (502, 1)
    assert "your seats are held until 10:30 GMT" in failed.text
    assert (
        visitor.press(failed, "button[name=method]").location == world.stripe.open_pages()[0]["url"]
    )


def test_a_dead_socket_is_unreachable_and_names_nothing_internal(world):
    world.configure(stripe_api_base="http://127.0.0.1:1")
    failed = world.api.try_checkout(PACK)
    assert (failed.status_code, failed.json["error"]) == (504, "upstream_unreachable")
    assert failed.json["message"] == "Stripe did not answer. Please try again."
    assert failed.json.keys() == {"error", "message", "order"}
    assert "127.0.0.1" not in failed.text


def test_a_timeout_is_unreachable(world):
    world.configure(stripe_timeout_seconds=0.1)
    world.stripe.fail(CREATE, delay=0.4, when="after")
    assert world.api.try_checkout(PACK).json["error"] == "upstream_unreachable"


def test_an_attempt_too_old_to_resend_gives_way_to_a_new_one(world):
    world.stripe.fail(CREATE, lose=True)
    failed = world.api.post(f"/orders/{world.api.link(PACK)['id']}/checkout")
    world.wait(22 * HOUR + 30 * MINUTE)
    assert retry(world, failed).status_code == 200


def test_a_total_that_stripe_finds_too_small_is_said_plainly_and_releases_the_hold(world):
    code, visitor = world.api.issue_code(amount=4490, currency="GBP"), world.visitor()
    visitor.book()
    page = visitor.check_out(visitor.apply(code))
    assert "£0.10 is less than the smallest payment Stripe takes" in page.text
    assert (world.api.seats()["held"], world.api.code_state(code)) == (0, "available")


@pytest.mark.parametrize(
    ("item", "body", "methods", "capture", "link", "success_url"),
    [
        (PACK, {"country": "IN"}, ["card"], "manual", {"link": {"display": "never"}}, CARD_CHECK),
        (seats(), {}, None, "manual", None, CARD_CHECK),
        (PACK, {"country": "IN", "method": "upi"}, ["upi"], None, None, CARD_CHECK),
        (PACK, {"country": "US"}, None, None, None, "https://app.example/thanks"),
    ],
)
def test_each_kind_of_attempt_has_its_methods_capture_and_return(
    world, item, body, methods, capture, link, success_url
):
    order = world.api.checkout(item, success_url="https://app.example/thanks", **body)
    sent = world.stripe.params(order["checkout_url"])
    assert sent.get("allowed_payment_method_types") == methods
    assert sent["payment_intent_data"].get("capture_method") == capture
    assert (sent.get("wallet_options"), sent["success_url"]) == (link, success_url)
    assert sent["adaptive_pricing"] == sent["after_expiration"]["recovery"] == {"enabled": False}
    assert sent["allow_promotion_codes"] is False
    assert (world.stripe.switches.managed_payments, sent["managed_payments"]) == (
        True,
        {"enabled": False},
    )
    assert sent["metadata"] == sent["payment_intent_data"]["metadata"]
    assert (sent["metadata"]["holdfirst_order"], sent["metadata"]["price_region"]) == (
        order["id"],
        order["region"],
    )


@pytest.mark.parametrize("url", ["https://evil.example/", "https://app.example/" + "x" * 6000])
def test_a_return_url_that_is_foreign_or_too_long_becomes_the_account_page(world, url):
    sent = world.stripe.params(
        world.api.checkout(PACK, success_url=url, cancel_url=url)["checkout_url"]
    )
    assert sent["success_url"] == sent["cancel_url"] == "http://localhost/account"


def test_a_return_url_longer_than_metadata_allows_still_works(world):
    url = "https://app.example/thanks?state=" + "x" * 900
    back = world.stripe.pay(world.api.checkout(seats(), success_url=url)["checkout_url"])
    assert world.visitor().get(back).location == url


def test_urls_never_come_from_the_host_header(world):
    order = world.api.post(
        "/checkouts", {"items": [seats()], "email": "a@example.com"}, Host="evil.example"
    ).json
    assert "evil" not in str(order) + world.stripe.calls(CREATE)[0].body


def test_a_title_that_is_too_long_for_stripe_is_cut_short(world):
    document = sample()
    variants = {"long": {"name": "v" * 100, "price": 30}}
    document["products"]["wheel-taster"] |= {"name": "n" * 100, "variants": variants}
    document["products"]["gift"] = {"kind": "gift_card", "name": "Gift card", "price": 20}
    world.load(document)
    card = world.buy({"product": "gift"})["gift_cards"][0]
    world.api.checkout(seats(2, variant="long"), gift_card=card)
    sent = world.stripe.fields_sent(world.stripe.calls(CREATE)[-1])
    assert len(sent["line_items[0][price_data][product_data][name]"]) == 250
