import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from models import Order
from models.database import db
from rules.actors import COMMAND_LINE
from sandbox.courier import signature
from services.locks import lock
from services.payments.fulfil import fulfil
from tests.support.clients import PACK, seats
from tests.support.stripe_side import CAPTURE, DECLINED, INDIA, READ, US
from tests.support.world import DAY, MINUTE

HTMX = {"HX-Request": "true"}


def signed(world, payload, *, age=0, secret=None):
    header = signature(payload, secret or world.stripe.courier.secret, int(time.time()) - age)
    return world.post_event(payload, {"Stripe-Signature": header})


def test_the_return_route_and_three_deliveries_at_once_sell_once(world):
    order = world.api.checkout(seats(2, "interview-march"), country="IN")
    back = world.stripe.pay(order["checkout_url"], INDIA)
    completed = world.stripe.drop_events()[-1]
    world.stripe.fail(CAPTURE, delay=0.2)
    with ThreadPoolExecutor() as pool:
        at_once = [pool.submit(world.stripe.courier.deliver, completed) for _ in range(3)]
        assert pool.submit(world.visitor().get, back).result().status == 200
        assert {delivery.result() for delivery in at_once} <= {200, 500}
    world.finish()
    captures = [
        event
        for event in world.stripe.courier.events
        if event["type"] == "payment_intent.succeeded"
    ]
    assert (len(captures), len({call.key for call in world.stripe.calls(CAPTURE)})) == (1, 1)
    assert (len(world.api.order(order)["passes"]), len(world.mail.messages)) == (2, 1)


def test_the_return_route_settles_but_never_grants(world):
    order = world.api.checkout(seats())
    page = world.visitor().get(world.stripe.pay(order["checkout_url"]))
    assert "We have taken £45" in page.text
    assert (world.api.outcome(order), page.all(".pass"), page.all("[name=method]")) == (
        "settling",
        [],
        [],
    )
    world.finish()
    assert world.api.outcome(order) == "paid"


@pytest.mark.parametrize("query", ["", "?session_id=", "?session_id=cs_junk", "?session_id=%00%ff"])
def test_a_junk_session_id_goes_to_the_account_page_without_asking_stripe(world, query):
    page = world.visitor().get(f"/checkout/card-check{query}", follow=False)
    assert (page.status, page.location, world.stripe.calls()) == (303, "/account", [])


def test_if_stripe_fails_on_the_way_back_the_page_is_confirming_with_no_pay_button(world):
    order = world.api.checkout(seats())
    world.stripe.fail(READ, lose=True)
    page = world.visitor().get(world.stripe.pay(order["checkout_url"]))
    assert "We do not yet know whether £45 was taken" in page.text
    assert page.all("[name=method]") == []
    world.wait(15)
    assert world.api.outcome(order) == "paid"


def test_a_buyer_back_before_the_webhook_is_not_asked_to_pay_again(world):
    order = world.api.checkout(PACK)
    page = world.visitor().get(world.stripe.pay(order["checkout_url"]))
    assert (page.text_of("h1"), page.all("[name=method]")) == ("Confirming your payment", [])
    world.wait(15)
    assert world.api.outcome(order) == "paid"


def test_the_order_page_polls_until_the_order_is_final(world):
    order, visitor = world.api.checkout(seats()), world.visitor()
    page = visitor.get(order["url"])
    assert "No money has been taken" in page.text
    poll = page.html.select_one("#order")["hx-get"]
    assert visitor.get(poll, headers=HTMX).status == 204
    world.stripe.pay(order["checkout_url"])
    world.finish()
    fragment = visitor.get(poll, headers=HTMX)
    assert "You paid £45" in fragment.text_of("#order")
    assert fragment.html.select("html, [hx-get]") == []


@pytest.mark.parametrize("turns_paid", [True, False])
def test_late_repeated_and_reordered_events_never_undo_a_sale(world, turns_paid):
    world.stripe.switches.session_turns_paid_on_capture = turns_paid
    order = world.buy(seats(2))
    for event in reversed(world.stripe.courier.events):
        assert world.stripe.courier.deliver(event, under_new_id=True) == 200
    world.wait(MINUTE)
    assert world.api.order(order)["passes"] == order["passes"]
    assert len(world.mail.messages) == 1


def test_the_webhook_asks_for_another_delivery_only_while_its_work_is_unfinished(world):
    order = world.api.checkout(seats())
    world.stripe.pay(order["checkout_url"])
    completed = world.stripe.drop_events()[-1]
    world.stripe.fail(CAPTURE, status=429)
    assert [world.stripe.courier.deliver(completed) for _ in range(2)] == [500, 200]
    assert world.api.outcome(order) == "paid"


@pytest.mark.parametrize("fault", [{"lose": True}, {"status": 500}])
def test_a_capture_whose_answer_is_lost_is_found_by_reading_again(world, fault):
    world.stripe.fail(CAPTURE, when="after", **fault)
    assert world.buy(seats())["status"] == "paid"
    assert len(world.stripe.calls(CAPTURE)) == 1


def test_a_500_that_stripe_keeps_replaying_gets_a_numbered_key(world):
    world.stripe.fail(CAPTURE, status=500)
    order = world.buy(seats())
    world.wait(15)
    world.wait(15)
    key = f"holdfirst-capture-{world.stripe.intent(order['page'])['id']}"
    assert [call.key for call in world.stripe.calls(CAPTURE)] == [key, key, f"{key}-1"]
    assert world.api.outcome(order) == "paid"


def test_a_payment_of_the_wrong_amount_is_returned(world):
    order = world.api.checkout(seats())
    world.stripe.session(order["checkout_url"])["amount_total"] += 900
    world.stripe.pay(order["checkout_url"])
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings()) == ("cancelled: amount_mismatch", 0)


@pytest.mark.parametrize(
    "change",
    [
        {"livemode": True},
        {"data": {"object": {"object": "checkout.session", "id": "cs_other", "metadata": {}}}},
        {"data": {"object": {"object": "payment_intent", "id": "pi_other", "metadata": None}}},
        {"data": {"object": {"object": "balance"}}, "type": "balance.available"},
        {"data": None},
    ],
)
def test_events_that_are_not_ours_get_200_and_change_nothing(world, change):
    order = world.api.checkout(seats())
    world.stripe.pay(order["checkout_url"])
    assert world.stripe.courier.deliver(world.stripe.drop_events()[-1] | change) == 200
    assert (world.api.outcome(order), world.stripe.calls("GET")) == ("pending", [])


def test_another_shops_event_is_ignored_even_with_our_order_in_it(world):
    order = world.api.checkout(seats())
    world.stripe.pay(order["checkout_url"])
    event = world.stripe.drop_events()[-1]
    event["data"]["object"] |= {"id": "cs_other", "payment_intent": "pi_other"}
    event["data"]["object"]["metadata"]["holdfirst_shop"] = "another"
    assert (world.stripe.courier.deliver(event), world.stripe.calls("GET")) == (200, [])


def test_an_event_with_a_bad_or_old_signature_is_refused(world):
    order = world.api.checkout(seats())
    world.stripe.pay(order["checkout_url"])
    payload = json.dumps(world.stripe.drop_events()[-1]).encode()
    assert signed(world, payload, secret="whsec_guess") == 400
    assert signed(world, payload, age=301) == 400
    for header in ("", "t=x,v1=y", "t=1,v1=é"):
        assert world.post_event(payload, {"Stripe-Signature": header}) == 400
    assert world.api.outcome(order) == "pending"
    assert signed(world, payload) == 200


@pytest.mark.parametrize(
    ("payload", "status"),
    [(b"\xff", 400), (b"[]", 400), (b"{", 400), (b" " * 1_000_001, 413)],
    ids=range(4),
)
def test_a_malformed_or_huge_event_is_refused(world, payload, status):
    assert signed(world, payload) == status


def test_an_idle_shop_makes_no_calls(world):
    world.buy(seats())
    world.api.checkout(PACK)
    world.wait(DAY)
    world.wait(DAY)
    calls = len(world.stripe.calls())
    world.wait(DAY)
    assert len(world.stripe.calls()) == calls
    assert world.sql("SELECT count(next_check_at) FROM attempts") == [(0,)]


def test_every_change_is_on_the_timeline_with_who_made_it(world):
    visitor = world.visitor()
    visitor.get(world.stripe.pay(visitor.check_out(visitor.book()).location))
    world.finish()
    assert world.sql("SELECT what, who FROM timeline WHERE order_id > 0 ORDER BY id") == [
        ("placed", "buyer"),
        ("page_opened", "buyer"),
        ("payment_kept", "buyer"),
        ("captured", "buyer"),
        ("paid", "webhook"),
        ("mail_sent", "worker"),
    ]


def test_a_buyer_who_paid_and_then_pressed_cancel_is_never_told_that_nothing_was_taken(world):
    order, visitor = world.api.checkout(PACK), world.visitor()
    page, back = visitor.get(order["url"]), world.stripe.pay(order["checkout_url"])
    world.stripe.fail(READ, status=500, times=9)
    visitor.press(page, "form[action$=cancel] button")
    assert visitor.get(back).text_of("h1") == "Confirming your payment"


def test_a_refusal_and_a_bank_debit_are_on_the_timeline_too(world):
    world.buy(PACK, country="IN", card=US)
    world.stripe.pay(world.api.checkout(PACK, country="DE")["checkout_url"], method="sepa_debit")
    world.finish()
    entries = world.sql("SELECT what, detail FROM timeline")
    assert {("payment_returned", "card_country"), ("released", "₹630")} <= set(entries)
    assert "debit_started" in dict(entries)


@pytest.mark.parametrize("taken_back_by", ["refund_in_dashboard", "dispute"])
def test_money_taken_back_between_the_capture_and_the_grant_buys_nothing(world, taken_back_by):
    order = world.api.checkout(seats())
    world.visitor().get(world.stripe.pay(url := order["checkout_url"]), follow=False)
    assert (world.stripe.takings(), world.api.outcome(order)) == (4500, "settling")
    getattr(world.stripe, taken_back_by)(url)
    world.finish()
    assert (world.api.outcome(order), world.api.seats()["free"]) == ("cancelled: payment_failed", 8)


def test_nothing_is_granted_on_an_authorisation_alone(world):
    order = world.api.checkout(seats())
    world.stripe.fail(CAPTURE, status=500, times=100)
    world.visitor().get(world.stripe.pay(order["checkout_url"]))
    with world.app.app_context(), lock(db.session.scalar(sa.select(Order))) as row:
        fulfil(row, COMMAND_LINE)
    assert world.api.outcome(order) == "settling"
    world.stripe.mend()
    world.finish()
    world.wait(10 * MINUTE)
    assert world.api.outcome(order) == "paid"


def test_a_capture_whose_answer_was_an_error_counts_at_once_if_it_worked(world):
    order = world.api.checkout(seats())
    back = world.stripe.pay(order["checkout_url"])
    world.stripe.fail(CAPTURE, status=500, when="after", times=100)
    world.visitor().get(back, follow=False)
    assert world.sql("SELECT state, server_errors FROM payments") == [("captured", 0)]


@pytest.mark.parametrize(("status", "counted"), [(429, 0), (500, 1)])
def test_only_an_error_that_stripe_stores_wears_out_a_captures_key(world, status, counted):
    back = world.stripe.pay(world.api.checkout(seats())["checkout_url"])
    world.stripe.fail(CAPTURE, status=status, times=100)
    world.visitor().get(back, follow=False)
    assert world.sql("SELECT state, server_errors FROM payments") == [("authorised", counted)]
    world.stripe.mend()
    world.wait(10 * MINUTE)


def test_a_decline_is_learned_of_without_its_webhook(world):
    world.stripe.pay(world.api.checkout(seats())["checkout_url"], DECLINED)
    world.stripe.drop_events()
    world.wait(DAY)
    assert world.sql("SELECT count(*) FROM timeline WHERE what = 'declined'") == [(1,)]
