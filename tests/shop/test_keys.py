"""A key that lacks a permission, and an endpoint of the wrong kind."""

import pytest
import stripe
from pydantic import SecretStr

from services.upkeep import doctor
from tests.support.clients import PACK, seats
from tests.support.world import HOUR, MINUTE

URL = "http://localhost/webhooks/stripe"


def examined(world, name):
    with world.app.app_context():
        return doctor.examine()[name]


def notices(staff):
    return staff.get("/staff").text_of("#attention")


@pytest.mark.parametrize(
    ("lacks", "cannot", "needs"),
    [
        ("checkout_session_write", "open payment pages", "Checkout Sessions"),
        ("payment_intent_write", "capture or release payments", "Payment Intents"),
        ("charge_write", "send refunds", "Charges and Refunds"),
        ("charge_read", "read payments", "Charges and Refunds"),
        ("dispute_read", "read disputes", "Disputes"),
    ],
)
def test_doctor_names_each_permission_that_is_missing(world, lacks, cannot, needs):
    world.stripe.switches.key_lacks = [lacks]
    found = examined(world, "Stripe keys")
    assert (found.level, cannot in found.text, needs in found.text) == ("fault", True, True)


def test_doctor_passes_a_whole_key_and_changes_nothing_at_stripe(world):
    world.buy(PACK)
    world.stripe.pay(world.api.checkout(seats())["checkout_url"])
    world.api.checkout(PACK)
    before = str(world.stripe.account.objects)
    assert examined(world, "Stripe keys").level == "ok"
    assert str(world.stripe.account.objects) == before


def test_staff_are_told_of_a_key_that_cannot_capture_until_it_is_mended(world):
    world.stripe.switches.key_lacks, staff = ["payment_intent_write"], world.staff()
    order = world.buy(seats())
    world.wait(10 * MINUTE)
    assert world.api.outcome(order) == "settling"
    told = "Stripe does not let the shop's key capture or release payments."
    assert f"{told} In Stripe's dashboard, give the key write access to Payment" in notices(staff)
    assert told in staff.act(f"/staff/orders/{order['id']}", "/check").text
    world.stripe.switches.key_lacks = []
    world.wait(HOUR)
    assert (world.api.outcome(order), "key" in notices(staff)) == ("paid", False)


def test_a_refund_that_the_key_may_not_send_waits_and_is_not_called_failed(world):
    order, staff = world.buy(PACK), world.staff()
    world.stripe.switches.key_lacks = ["charge_write"]
    world.api.refund(order)
    world.work()
    assert "does not let the shop's key send refunds" in notices(staff)
    world.sql("UPDATE jobs SET tries = 100")  # days pass
    world.wait(HOUR)
    world.stripe.switches.key_lacks = []
    world.wait(HOUR)
    assert world.stripe.refunds() == [(1500, "succeeded")]


def test_a_dispute_that_the_key_may_not_read_is_read_once_the_key_is_mended(world):
    order = world.buy(PACK)
    world.wait(HOUR)
    world.stripe.switches.key_lacks = ["dispute_read"]
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    world.stripe.drop_events()
    world.stripe.switches.key_lacks = []
    world.wait(HOUR)
    assert (world.api.outcome(order), world.audit(stripe=True)) == ("refunded", [])


def test_staff_are_told_of_a_key_that_stripe_no_longer_knows(world):
    world.configure(stripe_secret_key=SecretStr("sk_gone"))
    failed, staff = world.api.try_checkout(PACK), world.staff()
    assert (failed.json["error"], failed.json["upstream_status"]) == ("upstream_refused", 401)
    assert "Stripe does not accept the shop's key" in notices(staff)
    world.configure()
    world.wait(10 * MINUTE)
    assert "does not accept" not in staff.get("/staff").text


@pytest.mark.parametrize("has_its_secret", [True, False])
def test_a_thin_event_gets_its_own_answer(world, has_its_secret):
    answers = []

    def post(payload, headers):
        answers.append(world.app.test_client().post(URL, data=payload, headers=headers))
        return answers[-1].status_code

    world.stripe.switches.thin_payloads, world.stripe.courier.post = True, post
    if not has_its_secret:
        world.stripe.courier.secret = "whsec_of_another_endpoint"
    world.buy(PACK)
    assert {(each.status_code, "thin payloads" in each.json["message"]) for each in answers} == {
        (400, True)
    }
    # Anyone can send an unsigned one, so only a signed one reaches staff.
    world.wait(MINUTE)
    assert ("thin payloads" in notices(world.staff())) == has_its_secret


def test_doctor_and_the_overview_name_a_thin_endpoint_until_it_is_replaced(world):
    world.stripe.account.add(
        stripe.WebhookEndpoint, url=URL, status="enabled", enabled_events=["*"]
    )
    world.stripe.switches.thin_payloads = True
    found = examined(world, "Webhook")
    assert (found.level, "thin payloads" in found.text) == ("fault", True)
    world.buy(PACK)
    world.stripe.switches.thin_payloads = False
    assert (
        examined(world, "Webhook").level,
        "thin" in world.staff().get("/staff").text.split(),
    ) == (
        "ok",
        False,
    )
