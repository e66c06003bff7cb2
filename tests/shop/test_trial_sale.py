"""The trial sale can fail at each step. `tests/live` runs the whole command."""

import re
from contextlib import ExitStack
from unittest import mock

import pytest

from gateways.stripe_gateway import StripeGateway
from gateways.stripe_set_up import StripeSetUp
from rules import checkout_request
from sandbox import methods
from services.upkeep import doctor, trial_sale
from tests.support.clients import PACK, seats
from tests.support.members import load_memberships
from tests.support.new_shop import LIVE_KEY, NO_ACCOUNTS, connect_stripe
from tests.support.stripe_side import CAPTURE, CREATE


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(trial_sale, "WEBHOOK_PATIENCE_SECONDS", 0)


def tried(world):
    findings = {}
    with world.app.app_context():
        for name, finding in trial_sale.run():
            findings[name] = finding
            world.stripe.deliver_events()
    return findings


def not_ok(world):
    return {name: f"{it.level}: {it.text}" for name, it in tried(world).items() if it.level != "ok"}


def shapes_sent(world):
    """Each page's currency, methods and parameter names."""
    sent = map(world.stripe.fields_sent, world.stripe.calls(CREATE))
    return {
        (
            fields["line_items[0][price_data][currency]"],
            fields.get("allowed_payment_method_types[0]"),
            frozenset(re.sub(r"\d+", "", name) for name in fields),
        )
        for fields in sent
    }


def test_it_passes_and_leaves_no_order_no_open_page_and_no_money(world):
    assert not_ok(world) == {}
    assert (world.sql("SELECT 1 FROM orders"), world.stripe.open_pages()) == ([], [])
    intents = world.stripe.account.all("payment_intent")
    assert [intent["status"] for intent in intents] == ["canceled", "succeeded"]
    assert (world.stripe.takings(), world.audit(stripe=True)) == (0, [])


@pytest.mark.parametrize("tax", [False, True])
def test_it_sends_every_kind_of_page_that_buyers_get(world, tax):
    world.configure(stripe_tax=tax)
    for item in (PACK, seats(), seats(1, "interview-march")):
        for country in ("GB", "US", "DE", "JP", "IN"):
            quote = world.api.post("/quotes", {"items": [item], "country": country}).json
            for method in quote["methods"]:
                world.api.checkout(item, country=country, method=method)
    of_buyers = shapes_sent(world)
    world.stripe.desk.calls.clear()
    tried(world)
    assert (len(of_buyers), of_buyers - shapes_sent(world)) == (10, set())


def test_set_up_doctor_and_the_trial_between_them_make_every_call_that_the_gateway_has(world):
    load_memberships(world)
    world.configure(stripe_tax=True, **NO_ACCOUNTS)
    owner, world.stripe.switches.takes_live_keys = world.staff(), True
    calls = [
        (gateway, name)
        for gateway in (StripeGateway, StripeSetUp)
        for name in vars(gateway)
        if not name.startswith("_")
    ]
    with ExitStack() as stack:
        spies = {
            name: stack.enter_context(
                mock.patch.object(gateway, name, autospec=True, side_effect=getattr(gateway, name))
            )
            for gateway, name in calls
        }
        connect_stripe(owner)
        with world.app.app_context():
            doctor.examine()
        tried(world)
        connect_stripe(owner, LIVE_KEY, step="live")
    assert [name for name, spy in spies.items() if not spy.called] == []


def test_a_page_that_stripe_refuses_is_a_fault_in_stripes_words(world, monkeypatch):
    body = checkout_request.session_body
    monkeypatch.setattr(
        checkout_request, "session_body", lambda *terms: body(*terms) | {"managed_payments": None}
    )
    monkeypatch.setattr(checkout_request, "idempotency_key", lambda number, *_: str(number))
    assert not_ok(world)["Page (INR, card check)"] == (
        "fault: Stripe answered 400: With Managed Payments, a product needs a tax code."
    )


@pytest.mark.parametrize("stripe_refuses", [True, False])
def test_a_local_method_that_the_account_lacks_is_advice(world, stripe_refuses):
    world.stripe.switches.methods.remove("upi")
    world.stripe.switches.missing_method_is_refused = stripe_refuses
    [(name, text)] = not_ok(world).items()
    assert (name, text.startswith("advice:"), "Turn UPI on" in text) == (
        "Page (INR, UPI)",
        True,
        True,
    )
    assert world.stripe.open_pages() == []


def test_a_wrong_country_is_a_fault_and_its_authorisation_is_released(world, monkeypatch):
    monkeypatch.setitem(methods.CARD_TOKENS, "pm_card_in", methods.CARD_TOKENS["pm_card_gb"])
    assert "country was GB, where the shop expects IN" in not_ok(world)["Indian card"]
    assert {each["status"] for each in world.stripe.account.all("payment_intent")} == {"canceled"}


def test_a_capture_that_the_key_may_not_make_names_the_permission(world):
    world.stripe.fail(CAPTURE, status=403)
    assert "write access to Payment Intents" in not_ok(world)["Indian card"]


def test_events_that_do_not_arrive_are_named_though_an_earlier_trial_had_them(world):
    assert not_ok(world) == {}
    world.stripe.switches.subscribed_events -= {"refund.created"}
    assert "seconds: refund.created." in not_ok(world)["Events"]
    world.stripe.courier.secret = "whsec_of_another_endpoint"
    assert "No event arrived" in not_ok(world)["Events"]
