from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.clients import PACK, seats
from tests.support.mailbox import text_of
from tests.support.stripe_side import CAPTURE, CREATE, INDIA, UK
from tests.support.world import DAY, HOUR, MINUTE

WORKSHOP = "interview-march"


@pytest.fixture(autouse=True)
def books_agree(world):
    yield
    assert world.audit(stripe=True) == []


def lapsed(world, *items, **body):
    order = world.api.checkout(*items, **body)
    world.wait(11 * MINUTE)
    assert world.api.outcome(order) == "lapsed"
    return order


def letter_about(world, order):
    [message] = [each for each in world.mail.messages if order["id"] in each["Subject"]]
    return message


@pytest.mark.parametrize("webhook_comes", [True, False])
@pytest.mark.parametrize("worker_runs", [True, False])
def test_paid_in_minute_nine_is_a_sale_whenever_the_webhook_comes(
    world, webhook_comes, worker_runs
):
    order = world.api.checkout(seats(8))
    world.wait(9 * MINUTE)
    world.stripe.pay(order["checkout_url"])
    for _ in range(31):
        (world.wait if worker_runs else world.skip)(MINUTE)
    (world.stripe.deliver_events if webhook_comes else world.stripe.drop_events)()
    world.wait(0)
    world.wait(15)
    assert (world.api.outcome(order), world.stripe.refunds()) == ("paid", [])
    assert "lapsed" not in str(world.sql("SELECT what FROM timeline"))


@pytest.mark.parametrize(
    ("item", "body"), [(PACK, {}), (seats(), {}), (PACK, {"country": "IN", "method": "upi"})]
)
def test_with_every_webhook_dropped_a_paid_order_completes(world, item, body):
    world.stripe.courier.mode = "drop"
    order = world.buy(item, **body)
    world.wait(40)
    assert (world.api.outcome(order), len(world.mail.messages)) == ("paid", 1)


def test_a_late_payment_is_kept_if_its_seats_are_free(world):
    code = world.api.issue_code(percent=10)
    order = lapsed(world, seats(2), code=code)
    world.stripe.pay(order["checkout_url"])
    world.finish()
    assert (world.api.outcome(order), world.api.seats()["sold"]) == ("paid", 2)
    assert world.api.code_state(code) == "redeemed"


def test_a_late_card_is_released_if_the_seat_is_gone(world):
    order, visitor = lapsed(world, seats(1, WORKSHOP), country="IN"), world.visitor("IN")
    world.api.checkout(seats(40, WORKSHOP))
    page = visitor.get(world.stripe.pay(order["checkout_url"], INDIA))
    world.finish()
    assert (page.text_of("h1"), visitor.cookie("region_opt_out")) == ("Sorry, sold out", None)
    assert "You have not been charged" in page.text
    assert (world.stripe.calls(CAPTURE), world.stripe.refunds()) == ([], [])
    assert "sold out" in letter_about(world, order)["Subject"]


def test_late_upi_is_refunded_once_if_the_seat_is_gone(world):
    order, visitor = (
        lapsed(world, seats(1, WORKSHOP), country="IN", method="upi"),
        world.visitor("IN"),
    )
    world.api.checkout(seats(40, WORKSHOP))
    back = world.stripe.pay(order["checkout_url"], method="upi")
    page = visitor.get(back)
    world.finish()
    for event in list(world.stripe.courier.events):
        world.stripe.courier.deliver(event)
    visitor.get(back)
    world.wait(MINUTE)
    assert "₹840 was taken, and we are refunding it in full" in page.text
    assert (world.stripe.refunds(), visitor.cookie("region_opt_out")) == (
        [(84000, "succeeded")],
        None,
    )
    assert (world.api.outcome(order), world.api.order(order)["refunded"]) == (
        "cancelled: sold_out",
        84000,
    )
    assert "we are refunding it" in text_of(letter_about(world, order))


def test_if_one_date_is_gone_nothing_is_kept_and_a_link_buys_the_rest(world):
    order = lapsed(world, seats(2, names=["Asha"]), seats(1, "wheel-april"))
    world.api.checkout(seats(8, "wheel-april"))
    world.stripe.pay(order["checkout_url"])
    world.finish()
    assert (world.api.seats()["free"], world.stripe.takings()) == (8, 0)
    assert f"Buy what is left: {order['url']}/again" in text_of(letter_about(world, order))
    visitor = world.visitor()
    cart = visitor.get(f"{order['url']}/again")
    assert (cart.text_of(".total"), cart.value("names-wheel-march")) == ("Total £90", "Asha")
    assert visitor.check_out(cart).status == 303


def test_a_payment_that_comes_after_the_class_is_released(world):
    world.set_clock(datetime(2030, 3, 9, 9, 55, tzinfo=UTC))
    order = world.api.checkout(seats())
    world.skip(3 * HOUR)
    world.stripe.pay(order["checkout_url"])
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings()) == ("cancelled: sold_out", 0)


def test_failure_expiry_and_the_sweep_give_seats_back_once(world):
    world.buy(seats(3))
    order, visitor = world.api.checkout(seats(2)), world.visitor()
    page = visitor.get(order["url"])
    world.stripe.pay(order["checkout_url"])
    world.stripe.cancel_in_dashboard(order["checkout_url"])
    world.skip(DAY)
    with ThreadPoolExecutor(8) as pool:
        steps = [
            pool.submit(world.stripe.courier.deliver, event) for event in world.stripe.drop_events()
        ]
        steps += [
            pool.submit(world.work),
            pool.submit(visitor.press, page, "form[action$=cancel] button"),
        ]
    for step in steps:
        step.result()
    assert world.api.seats() == {"held": 0, "sold": 3, "free": 5}
    assert world.sql("SELECT count(*) FROM timeline WHERE what = 'cancelled'") == [(1,)]


@pytest.mark.parametrize("first", ["upi", "card"])
def test_of_two_paid_pages_one_is_kept_and_the_other_returned(world, first):
    world.stripe.switches.approval_outlives_page = True
    order = world.api.checkout(seats(1, WORKSHOP), country="IN", method=first)
    world.stripe.begin_approval(order["checkout_url"], INDIA, method=first)
    second = world.api.post(
        f"/orders/{order['id']}/checkout", {"method": "card" if first == "upi" else "upi"}
    ).json
    world.stripe.pay(second["checkout_url"], INDIA, method=second["method"])
    world.finish()
    world.stripe.approve(order["checkout_url"])
    world.finish()
    paid = world.api.order(order)
    assert (paid["status"], len(paid["passes"]), paid["refunded"]) == ("paid", 1, 0)
    assert (world.stripe.takings(), len(world.stripe.refunds())) == (84000, first == "upi")
    assert "already paid or cancelled" in world.visitor().get(order["url"]).text


@pytest.mark.parametrize("webhooks", ["hold", "drop"])
def test_a_cancelled_orders_payment_is_returned(world, webhooks):
    world.stripe.switches.approval_outlives_page = True
    world.stripe.courier.mode = webhooks
    order = world.api.checkout(PACK, code=world.api.issue_code(percent=10))
    world.wait(39 * MINUTE)
    world.stripe.begin_approval(order["checkout_url"], UK)
    world.wait(MINUTE)
    assert world.api.outcome(order) == "cancelled: expired"
    world.stripe.approve(order["checkout_url"])
    world.finish()
    world.wait(MINUTE)
    assert (world.api.outcome(order), world.stripe.refunds()) == (
        "cancelled: expired",
        [(1350, "succeeded")],
    )


def test_a_page_that_comes_back_for_a_closed_attempt_is_expired_unseen(world):
    world.stripe.fail(CREATE, lose=True, when="after")
    failed = world.api.try_checkout(seats()).json
    world.wait(11 * MINUTE)
    assert world.api.post(f"/orders/{failed['order']}/checkout").json["error"] == "order_closed"
    [unseen] = world.stripe.open_pages()
    world.stripe.account.announce("checkout.session.completed", unseen)
    world.finish()
    assert world.stripe.open_pages() == []


def test_a_payment_on_a_page_that_we_never_heard_of_finds_its_order_by_metadata(world):
    world.stripe.fail(CREATE, status=500, when="after")
    order = {"id": world.api.try_checkout(seats()).json["order"]}
    world.stripe.pay(world.stripe.open_pages()[0]["url"])
    world.finish()
    assert world.api.outcome(order) == "paid"


@pytest.mark.parametrize("verdict_came_first", [True, False])
def test_a_cancelled_authorisation_is_no_refund(world, verdict_came_first):
    order = world.api.checkout(seats())
    back = world.stripe.pay(order["checkout_url"])
    if verdict_came_first:
        world.stripe.fail(CAPTURE, status=429)
        world.visitor().get(back)
    world.stripe.cancel_in_dashboard(order["checkout_url"])
    world.finish()
    assert (world.api.outcome(order), world.api.order(order)["refunded"]) == (
        "cancelled: payment_failed",
        0,
    )
    assert (world.stripe.takings(), world.api.seats()["free"]) == (0, 8)
    assert "refund" not in letter_about(world, order).as_string().lower()


def test_a_partial_capture_in_stripes_dashboard_is_given_back(world):
    order = world.api.checkout(seats())
    world.stripe.fail(CAPTURE, status=429)
    world.visitor().get(world.stripe.pay(order["checkout_url"]))
    world.stripe.capture_in_dashboard(order["checkout_url"], 1000)
    world.finish()
    assert (world.api.outcome(order), world.stripe.refunds()) == (
        "cancelled: amount_mismatch",
        [(1000, "succeeded")],
    )


def test_a_payment_that_stays_stuck_keeps_its_seats_and_goes_to_staff(world):
    world.stripe.fail(CAPTURE, status=429, times=99)
    order = world.buy(seats())
    world.wait(2 * HOUR)
    assert (world.api.outcome(order), world.api.seats()["held"]) == ("settling", 1)
    assert world.concerns() == ["stuck payment"]
    world.stripe.mend()
    world.wait(2 * HOUR)
    assert (world.api.outcome(order), world.concerns()) == ("paid", [])
