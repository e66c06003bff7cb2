"""The sandbox is as strict as Stripe, seen through the real SDK."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
import requests
import stripe

from tests.support.live import eventually
from tests.support.stripe_side import CREATE, DECLINED, INDIA, StripeSide

MANUAL = {"payment_intent_data": {"capture_method": "manual"}}


def line(amount=1500, currency="gbp", **more):
    price = {"currency": currency, "unit_amount": amount, "product_data": {"name": "Pack"}}
    return {"line_items": [{"quantity": 1, "price_data": price | more}]}


@pytest.fixture
def side(sandbox):
    sandbox.reset()
    return StripeSide(sandbox)


@pytest.fixture
def api(sandbox, side):
    return stripe.StripeClient(
        "sk_test_x", base_addresses={"api": sandbox.url}, max_network_retries=0
    ).v1


def create(api, key=None, **params):
    body = {"mode": "payment", "success_url": "https://shop.example/", **line()}
    body |= {"managed_payments": {"enabled": False}, **params}
    return api.checkout.sessions.create(body, {"idempotency_key": key} if key else {})


def event_types(side):
    return [event["type"] for event in side.drop_events()]


@pytest.mark.parametrize(
    ("params", "param"),
    [
        ({"payment_method_types": ["card"]}, "payment_method_types"),
        (line(colour="red"), "line_items[0][price_data][colour]"),
        (
            line(product_data={"description": "No name"}),
            "line_items[0][price_data][product_data][name]",
        ),
        (line("15.00"), "line_items[0][price_data][unit_amount]"),
        (
            {"payment_intent_data": {"capture_method": "later"}},
            "payment_intent_data[capture_method]",
        ),
        ({"allowed_payment_method_types": ["cash"]}, "allowed_payment_method_types[0]"),
        ({"customer_email": ""}, "customer_email"),
        ({"metadata": {"url": "x" * 501}}, "metadata"),
        ({"client_reference_id": "x" * 201}, "client_reference_id"),
        ({"invoice_creation": {"enabled": True}, **MANUAL}, "invoice_creation"),
        (line(1500, "xyz"), "line_items[0][price_data][currency]"),
        (line(29), "line_items"),
        (line(15050, "isk"), "line_items[0]"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(api, params, param):
    with pytest.raises(stripe.InvalidRequestError) as refusal:
        create(api, **params)
    assert (refusal.value.http_status, refusal.value.param) == (400, param)


def test_a_page_lives_from_30_minutes_to_24_hours(api, side):
    side.account.stopped_at = now = side.account.now()
    for seconds in (1799, 86401):
        with pytest.raises(stripe.InvalidRequestError, match="expires_at"):
            create(api, expires_at=now + seconds)
    session = create(api, expires_at=now + 1800)
    side.account.advance(1800)
    assert event_types(side) == ["checkout.session.expired"]
    with pytest.raises(stripe.InvalidRequestError) as refusal:
        api.checkout.sessions.expire(session.id)
    assert refusal.value.code is None


def test_a_key_replays_its_first_answer_and_refuses_another_body(api, side):
    first = create(api, "k")
    side.pay(first.url)
    assert create(api, "k").to_dict() == first.to_dict()
    with pytest.raises(stripe.IdempotencyError):
        create(api, "k", **line(1600))
    side.account.advance(86401)
    assert create(api, "k").id != first.id


def test_a_key_keeps_a_500_but_not_a_429_or_a_bad_parameter(api, side):
    side.fail(CREATE, status=429)
    with pytest.raises(stripe.RateLimitError):
        create(api, "k")
    with pytest.raises(stripe.InvalidRequestError):
        create(api, "k", colour="red")
    side.fail(CREATE, status=500)
    for _ in range(2):
        with pytest.raises(stripe.APIError) as refusal:
            create(api, "k")
        assert refusal.value.http_status == 500


def test_a_key_in_use_is_a_409(api, side):
    side.fail(CREATE, delay=1)
    with ThreadPoolExecutor() as pool:
        pool.submit(create, api, "k")
        eventually(lambda: side.calls())
        with pytest.raises(stripe.APIError) as refusal:
            create(api, "k")
    assert (refusal.value.http_status, refusal.value.error.code) == (409, "idempotency_key_in_use")


def test_an_object_that_is_being_changed_cannot_even_be_read(api, side):
    session = create(api)
    side.fail("/expire", delay=1)
    with ThreadPoolExecutor() as pool:
        pool.submit(api.checkout.sessions.expire, session.id)
        eventually(lambda: side.desk._changing)
        with pytest.raises(stripe.RateLimitError) as refusal:
            api.checkout.sessions.retrieve(session.id)
    assert refusal.value.error.code == "lock_timeout"


def test_manual_capture_from_decline_to_money(api, side):
    session = create(api, metadata={"a": "b"}, **MANUAL)
    assert session.payment_intent is None
    side.pay(session.url, DECLINED)
    assert event_types(side)[-1] == "payment_intent.payment_failed"
    side.pay(session.url, INDIA)
    assert event_types(side) == [
        "charge.succeeded",
        "payment_intent.amount_capturable_updated",
        "checkout.session.completed",
    ]

    read = api.checkout.sessions.retrieve(session.id, {"expand": ["payment_intent.latest_charge"]})
    intent, charge = read.payment_intent, read.payment_intent.latest_charge
    assert (read.status, read.payment_status, intent.status) == (
        "complete",
        "unpaid",
        "requires_capture",
    )
    assert (intent.last_payment_error, intent.metadata.to_dict()) == (None, {})
    assert (charge.paid, charge.captured, charge.payment_method_details.card.country) == (
        True,
        False,
        "IN",
    )

    assert api.payment_intents.capture(intent.id).amount_received == 1500
    assert event_types(side) == ["charge.captured", "payment_intent.succeeded"]
    for too_late in (api.payment_intents.capture, api.payment_intents.cancel):
        with pytest.raises(stripe.InvalidRequestError) as refusal:
            too_late(intent.id)
        assert refusal.value.code == "payment_intent_unexpected_state"


def test_an_authorisation_lasts_seven_days(api, side):
    session = create(api, **MANUAL)
    side.pay(session.url)
    side.account.advance(7 * 86400)
    assert event_types(side)[-1] == "payment_intent.canceled"


def test_methods_that_cannot_be_authorised_drop_out_of_a_manual_session(api):
    assert "upi" in create(api, **line(63000, "inr")).payment_method_types
    assert "upi" not in create(api, **line(63000, "inr"), **MANUAL).payment_method_types


def test_refunds_stop_at_the_amount_paid_and_lists_are_paged(api, side):
    session = create(api)
    side.pay(session.url)
    of_it = {"payment_intent": side.intent(session.url)["id"]}
    made = [api.refunds.create(of_it | {"amount": 500}).id for _ in range(3)]
    with pytest.raises(stripe.InvalidRequestError) as refusal:
        api.refunds.create(of_it)
    assert refusal.value.code == "charge_already_refunded"
    assert [each.id for each in api.refunds.list(of_it | {"limit": 2}).auto_paging_iter()] == made[
        ::-1
    ]


def test_a_live_key_is_refused(sandbox):
    with pytest.raises(stripe.AuthenticationError):
        create(stripe.StripeClient("sk_live_x", base_addresses={"api": sandbox.url}).v1)


def test_the_controls_drop_repeat_and_redeliver_signed_events(api, side, sandbox):
    received = []

    def endpoint(payload, headers):
        stripe.Webhook.construct_event(payload, headers["Stripe-Signature"], sandbox.webhook_secret)
        received.append(json.loads(payload)["data"]["object"]["id"])
        return 200

    def expire_one(**delivery):
        requests.post(f"{sandbox.url}/controls/webhooks", json=delivery).raise_for_status()
        return api.checkout.sessions.expire(create(api).id).id

    side.courier.post = endpoint
    dropped = expire_one(mode="drop")
    delayed = expire_one(mode="send", delay=1.5)
    doubled = expire_one(delay=0, copies=2)
    eventually(lambda: len(received) == 3)
    first = requests.get(f"{sandbox.url}/controls/events").json()[0]
    requests.post(f"{sandbox.url}/controls/events/{first['id']}/deliver?new_id")
    assert received == [doubled, doubled, delayed, dropped]


def test_managed_payments_is_on_unless_a_session_says_otherwise(api, side):
    with pytest.raises(stripe.InvalidRequestError, match="needs a tax code"):
        create(api, managed_payments=None)
    coded = line(product_data={"name": "Pack", "tax_code": "txcd_10000000"})
    session = create(api, managed_payments=None, **coded)
    side.pay(session.url)
    assert (session.managed_payments.enabled, side.takings()) == (True, 1800)


def test_a_voucher_completes_its_page_and_waits_for_days(api, side):
    session = create(api, **line(20000, "mxn"))
    side.pay(session.url, method="oxxo")
    side.account.advance(3 * 86400 - 60)
    read = api.checkout.sessions.retrieve(session.id, {"expand": ["payment_intent"]})
    assert (read.status, read.payment_intent.status) == ("complete", "requires_action")
    side.finish_debit(session.url, succeeds=True)
    with pytest.raises(stripe.InvalidRequestError, match="cannot be refunded"):
        api.refunds.create({"payment_intent": read.payment_intent.id})


def test_pix_costs_the_buyer_more_than_stripe_shows(api, side):
    session = create(api, **line(10000, "brl"))
    side.pay(session.url, method="pix")
    assert (side.takings(), side.cost_to_buyer(session.url)) == (10000, 10350)


def test_a_card_takes_twelve_digits_and_other_methods_fewer(api):
    assert "ideal" in create(api, **line(10**8 - 1, "eur")).payment_method_types
    assert create(api, **line(10**12 - 1, "eur")).payment_method_types == ["card"]
    with pytest.raises(stripe.InvalidRequestError) as refusal:
        create(api, **line(10**12, "eur"))
    assert refusal.value.code == "amount_too_large"


def test_live_mode_has_nothing_of_test_modes(sandbox, side, api):
    side.switches.takes_live_keys = True
    live = stripe.StripeClient("sk_live_x", base_addresses={"api": sandbox.url}).v1
    pages = [create(each, key="the same") for each in (api, live)]
    for page in pages:
        side.pay(page.url)
        side.refund_in_dashboard(page.url, amount=100)
        side.dispute(page.url)
    side.account.advance(5 * 86400)
    assert [(page.id[:7], page.livemode) for page in pages] == [
        ("cs_test", False),
        ("cs_live", True),
    ]
    for name in ("payment_intents", "charges", "refunds", "disputes", "balance_transactions"):
        ours, theirs = ({it.id for it in getattr(each, name).list()} for each in (api, live))
        assert len(ours) == len(theirs) > len(ours & theirs) == 0
    assert {it.status for it in live.balance_transactions.list()} == {"available"}
    for key, page in ((live, pages[0]), (api, pages[1])):
        with pytest.raises(stripe.InvalidRequestError, match="No such"):
            key.checkout.sessions.retrieve(page.id)
    completed = [it for it in side.courier.events if it["type"] == "checkout.session.completed"]
    assert [it["livemode"] for it in completed] == [False, True]


@pytest.mark.parametrize(
    ("currency", "amount"), [("huf", 4500_00), ("idr", 210_000_00), ("jpy", 1950), ("aud", 19_00)]
)
def test_about_ten_pounds_settles_as_about_ten_pounds(side, api, currency, amount):
    side.pay(create(api, **line(amount, currency)).url)
    assert api.balance_transactions.list().data[0].amount == pytest.approx(1000, rel=0.05)


def test_a_connection_stays_open_for_the_next_call(sandbox, side):
    with closing(HTTPConnection(sandbox.url.removeprefix("http://"))) as connection:
        for method, status in (("POST", 400), ("GET", 200)):
            connection.request(method, "/v1/refunds", headers={"Authorization": "Bearer sk_test_x"})
            answer = connection.getresponse()
            assert (answer.status, bool(answer.read()), answer.will_close) == (status, True, False)
