import pytest

from tests.support.clients import PACK, seats
from tests.support.stripe_side import REFUND, REFUND_FAILS
from tests.support.world import DAY, HOUR, MINUTE


@pytest.fixture(autouse=True)
def books_agree(world):
    yield
    world.finish()
    assert world.audit(stripe=True) == []


def test_three_single_refunds_return_what_each_seat_really_cost(world):
    order = world.buy(seats(3), code=world.api.issue_code(amount=1000, currency="GBP"))
    steps = [world.api.refund(order, passes=[code]).json for code in order["passes"]]
    assert [(step["status"], step["refunded"], len(step["passes"])) for step in steps] == [
        ("paid", 4167, 2),
        ("paid", 8334, 1),
        ("refunded", 12500, 0),
    ]
    assert world.api.seats()["free"] == 8
    world.finish()
    assert [amount for amount, _ in world.stripe.refunds()] == [4167, 4167, 4166]
    assert len(world.mail.messages) == 4


def test_a_digital_line_is_refunded_by_itself(world):
    order = world.buy(seats(), PACK)
    after = world.api.refund(order, products=["numerical-pack"]).json
    assert (after["status"], after["refunded"], after["passes"]) == ("paid", 1500, order["passes"])


def test_asking_twice_refunds_once(world):
    order = world.buy(seats(2))
    for body in ({"passes": order["passes"][:1] * 2}, {"passes": order["passes"][:1]}, {}, {}):
        assert world.api.refund(order, **body).status_code == 200
    world.finish()
    assert world.stripe.refunds() == [(4500, "succeeded")] * 2


@pytest.mark.parametrize(
    "body", [{"passes": []}, {"passes": ["NOPE"]}, {"products": ["wheel-taster"]}]
)
def test_a_refund_that_names_nothing_of_the_order_is_refused(world, body):
    order = world.buy(seats())
    assert (world.api.refund(order, **body).status_code, world.api.outcome(order)) == (422, "paid")


def test_an_unpaid_order_cannot_be_refunded(world):
    assert world.api.refund(world.api.checkout(seats())).json["error"] == "order_closed"


def test_a_free_seat_is_given_back_without_stripe(world):
    order = world.api.checkout(seats(), code=world.api.issue_code(percent=100))
    assert world.api.refund(order).json["status"] == "refunded"
    world.work()
    assert (world.api.seats()["free"], world.stripe.calls()) == (8, [])


@pytest.mark.parametrize("gap", [MINUTE, 2 * DAY])
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("fault", [{"lose": True}, {"status": 500}, {"status": 429}])
def test_whatever_stripe_answers_a_refund_is_made_once(world, fault, when, gap):
    order = world.buy(seats(2))
    world.stripe.courier.mode = "drop"
    world.stripe.fail(REFUND, when=when, **fault)
    world.api.refund(order, passes=order["passes"][:1])
    for _ in range(4):
        world.wait(gap)
    assert world.stripe.refunds() == [(4500, "succeeded")]
    assert len(world.mail.messages) == 2


def test_a_full_refund_in_stripes_dashboard_voids_everything(world):
    order = world.buy(seats(2), PACK)
    world.stripe.refund_in_dashboard(order["page"])
    world.finish()
    after = world.api.order(order)
    assert (after["status"], after["passes"], after["refunded"]) == ("refunded", [], 10500)
    assert (world.api.seats()["free"], world.concerns()) == (8, [])


def test_a_partial_refund_there_asks_staff_which_seats_and_is_not_sent_again(world):
    order = world.buy(seats(2))
    world.stripe.refund_in_dashboard(order["page"], amount=4500)
    world.finish()
    assert (world.api.order(order)["passes"], world.concerns()) == (
        order["passes"],
        ["partial refund"],
    )
    after = world.api.refund(order, passes=order["passes"][:1]).json
    world.finish()
    assert (after["passes"], after["refunded"], world.concerns()) == (order["passes"][1:], 4500, [])
    assert len(world.stripe.refunds()) == 1


@pytest.mark.parametrize(("there", "refunds"), [(9000, [9000]), (1000, [1000, 8000])])
def test_a_refund_that_crosses_with_one_in_stripes_dashboard_sends_only_the_rest(
    world, there, refunds
):
    order = world.buy(seats(2))
    world.api.refund(order)
    world.stripe.refund_in_dashboard(order["page"], amount=there)
    world.work()
    assert [amount for amount, _ in world.stripe.refunds()] == refunds
    assert (world.api.order(order)["refunded"], world.concerns()) == (9000, [])


def test_money_refunded_before_we_hear_of_it_buys_nothing(world):
    order = world.api.checkout(PACK)
    world.stripe.pay(order["checkout_url"])
    world.stripe.refund_in_dashboard(order["checkout_url"], amount=500)
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings()) == ("cancelled: payment_failed", 0)


def test_a_refund_that_fails_goes_to_staff_and_is_not_sent_again(world):
    order = world.buy(seats(), card=REFUND_FAILS)
    world.api.refund(order)
    world.finish()
    world.wait(HOUR)
    world.finish()
    assert (world.stripe.refunds(), world.concerns()) == ([(4500, "failed")], ["failed refund"])
    assert "A refund to you failed" in world.visitor().get(order["url"]).text
    assert world.mail.news[2:] == [f"A refund to you failed (order {order['id']})"]


def test_a_pending_refund_is_followed_without_webhooks(world):
    order = world.buy(PACK, country="IN", method="upi")
    world.stripe.courier.mode = "drop"
    world.api.refund(order)
    world.work()
    assert world.sql("SELECT state FROM refunds") == [("pending",)]
    world.wait(MINUTE)
    assert world.sql("SELECT state FROM refunds") == [("succeeded",)]


def test_a_seat_refunded_both_there_and_here_before_the_webhook_is_refunded_once(world):
    order = world.buy(seats(2))
    world.stripe.refund_in_dashboard(order["page"], amount=4500)
    world.api.refund(order, passes=order["passes"][:1])
    world.work()
    world.finish()
    assert (world.stripe.takings(), world.api.order(order)["passes"]) == (4500, order["passes"][1:])


def test_repaying_a_failed_refund_in_stripes_dashboard_does_not_swallow_the_next(world):
    order = world.buy(seats(2), card=REFUND_FAILS)
    world.api.refund(order, passes=order["passes"][:1])
    world.work()
    world.wait(MINUTE)
    world.finish()
    world.stripe.refund_in_dashboard(order["page"], amount=4500)
    world.finish()
    assert world.concerns() == []
    world.api.refund(order)
    assert "£90 is being refunded" in world.visitor().get(order["url"]).text
    world.finish()
    assert world.stripe.takings() == 0
