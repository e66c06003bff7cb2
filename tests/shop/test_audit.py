"""Each check of the audit names a breach that is planted for it."""

import pytest

from tests.support.clients import seats
from tests.support.stripe_side import CANCEL, INDIA, US

WORKSHOP = "interview-march"


def paid(world):
    return world.buy(
        seats(2, WORKSHOP),
        country="IN",
        card=INDIA,
        code=world.api.issue_code(percent=10, code="TEN"),
    )


def held(world):
    return world.api.checkout(seats(2, WORKSHOP), code=world.api.issue_code(percent=10, code="TEN"))


def refused(world):
    world.stripe.fail(CANCEL, status=429, times=99)
    return world.buy(
        seats(2, WORKSHOP), country="IN", card=US, code=world.api.issue_code(percent=10, code="TEN")
    )


def disputed(world):
    world.stripe.dispute((order := paid(world))["page"])
    world.finish()
    return order


def refunded(world):
    world.api.refund(order := paid(world))
    return order


def credited(world):
    order = refunded(world)
    world.finish()
    return order


def admitted(world):
    world.api.scan((order := paid(world))["passes"][0], WORKSHOP)
    return order


def part_refunded_at_stripe(world):
    world.stripe.refund_in_dashboard((order := paid(world))["page"], amount=100)
    world.finish()
    return order


def two_sales(world):
    world.buy(seats())
    return paid(world)


@pytest.mark.parametrize(
    ("start", "plant", "named"),
    [
        (
            paid,
            "UPDATE dates SET taken = 1, capacity = 1 WHERE taken = 2",
            "seats: date interview-march is oversold",
        ),
        (
            paid,
            "UPDATE dates SET taken = 3 WHERE taken = 2",
            "seats: date interview-march counts 3 seats taken, but 2",
        ),
        (held, "UPDATE seats SET state = 'released'", "seats: order {} has lost a seat"),
        (
            held,
            "UPDATE orders SET state = 'lapsed'",
            "seats: order {} holds a seat, though its hold is over",
        ),
        (
            paid,
            "UPDATE payments SET returned_for = 'sold_out'",
            "money: order {} is paid without a kept payment",
        ),
        (
            paid,
            "UPDATE orders SET state = 'cancelled'",
            "money: order {} keeps a payment without a sale",
        ),
        (
            refused,
            "UPDATE attempts SET next_check_at = NULL",
            "money: order {} has a refused payment that is not being returned",
        ),
        (
            refunded,
            "DELETE FROM refunds",
            "return: order {} keeps money for something that it has voided",
        ),
        (
            paid,
            "UPDATE payments SET card_country = 'US'",
            "region: order {} has a regional price paid by card from US",
        ),
        (
            paid,
            "UPDATE payments SET method = 'pix'",
            "region: order {} has a regional price paid by pix",
        ),
        (
            paid,
            "UPDATE payments SET amount = amount + 1",
            "amount: order {} was charged another amount",
        ),
        (
            paid,
            "UPDATE lines SET amount = amount + 1",
            "amount: order {} has lines that do not add up",
        ),
        (
            refused,
            "UPDATE codes SET taken = 1",
            "code: code TEN is reserved, but its checkout has ended",
        ),
        (
            held,
            "UPDATE codes SET taken = 0, redeemed = 0",
            "code: code TEN is in a checkout, but is not reserved",
        ),
        (
            paid,
            "UPDATE codes SET taken = 0, redeemed = 0",
            "code: code TEN is redeemed without a sale, or the reverse",
        ),
        (
            two_sales,
            "INSERT INTO reservations (code_id, order_id, reserved_at, released_at, changed_at) "
            "SELECT code_id, order_id - 1, reserved_at, reserved_at, reserved_at FROM reservations",
            "code: code TEN is on more orders than it has uses",
        ),
        (
            paid,
            "UPDATE timeline SET what = 'paid' WHERE what = 'captured'",
            "once: order {} was not fulfilled exactly once",
        ),
        (
            paid,
            "UPDATE jobs SET state = 'waiting'",
            "once: order {} does not have exactly one confirmation",
        ),
        (
            paid,
            "UPDATE orders SET confirmation_done = FALSE",
            "once: order {} does not have exactly one confirmation",
        ),
        (paid, "DELETE FROM grants", "once: order {} lacks a grant"),
        (
            refunded,
            "UPDATE refunds SET state = 'failed', amount = amount + 1",
            "return: order {} has a refund owed that is more",
        ),
        (
            paid,
            "UPDATE ledger SET amount = 1",
            "ledger: order {} has a payment whose entries do not",
        ),
        (paid, "DELETE FROM ledger_lines", "tax: order {} has an entry whose lines do not add up"),
        (
            paid,
            "UPDATE lines SET tax = 1",
            "tax: order {} has a line that was entered with another",
        ),
        (
            credited,
            "UPDATE ledger_lines SET tax = -1 WHERE amount < 0",
            "tax: order {} has given back more of a line, or of its tax",
        ),
        (paid, "UPDATE receipts SET tax = 1", "document: order {} has a receipt for another"),
        (
            credited,
            "UPDATE receipts SET amount = 1 WHERE refund_id > 0",
            "document: order {} has a credit note for another",
        ),
        (paid, "UPDATE series SET last = 2", "document: series TEST-R has a gap"),
        (paid, "UPDATE orders SET customer_id = NULL", "customer: order {} does not belong to"),
        (
            paid,
            "UPDATE customers SET email = 'x@example.com'",
            "customer: order {} does not belong to",
        ),
        (
            admitted,
            'INSERT INTO arrivals (date_id, order_id, seat_id, "by") '
            "SELECT date_id, order_id, seat_id, 'x' FROM arrivals",
            "roster: order {} has a pass that was admitted twice",
        ),
        (
            part_refunded_at_stripe,
            "UPDATE orders SET unmatched = 0",
            "return: order {} has money refunded that matches no item",
        ),
        (paid, "UPDATE grants SET code = NULL", "once: order {} has a pass with no code"),
        (
            refunded,
            "UPDATE grants SET state = 'valid'",
            "once: order {} gives access, though it is not paid",
        ),
        (
            paid,
            "UPDATE seats SET state = 'released'",
            "roster: order {} has a paid seat that is on no roster",
        ),
        (
            refunded,
            "UPDATE seats SET state = 'confirmed'",
            "roster: order {} has a seat on a roster that is not paid for",
        ),
        (
            disputed,
            "UPDATE disputes SET status = 'lost'",
            "return: order {} gives access or credit, though all its money has gone back",
        ),
        (
            disputed,
            "UPDATE grants SET state = 'revoked'",
            "return: order {} keeps money for something that it has voided",
        ),
    ],
)
def test_a_breach_in_the_database_is_named(world, start, plant, named):
    order = start(world)
    assert world.audit(stripe=True) == []
    world.audited = False
    world.sql(plant)
    assert any(found.startswith(named.format(order["id"])) for found in world.audit()), (
        world.audit()
    )


def charge_of(world, order):
    return world.stripe.account.objects[world.stripe.intent(order["page"])["latest_charge"]]


@pytest.mark.parametrize(
    ("plant", "named"),
    [
        (
            lambda w, o: w.stripe.refund_in_dashboard(o["page"], amount=100),
            "has ₹0 refunded here, but ₹1 at Stripe",
        ),
        (lambda w, o: w.stripe.dispute(o["page"]), "that is open at Stripe, but unknown here"),
        (
            lambda w, o: w.stripe.intent(o["page"]).update(status="canceled"),
            "captured here, but canceled at Stripe",
        ),
        (
            lambda w, o: w.stripe.intent(o["page"]).update(amount_received=100),
            "was charged ₹1 at Stripe",
        ),
        (
            lambda w, o: w.stripe.intent(o["page"]).update(metadata={}),
            "has a payment that Stripe does not know",
        ),
        (
            lambda w, o: charge_of(w, o)["payment_method_details"]["card"].update(country="US"),
            "paid from US at Stripe",
        ),
        (
            lambda w, o: w.stripe.pay(w.api.checkout({"product": "verbal-pack"})["checkout_url"]),
            "took £10 at Stripe, and no order has it",
        ),
        (
            lambda w, o: w.stripe.pay(w.api.checkout(seats())["checkout_url"]),
            "is authorised at Stripe, and has no verdict",
        ),
    ],
)
def test_a_difference_from_stripes_books_is_named(world, plant, named):
    plant(world, paid(world))
    [found] = world.audit(stripe=True)
    assert named in found


def test_two_links_for_one_refused_order_are_named(world):
    world.audited, order = False, world.buy(seats(1, WORKSHOP), country="IN", card=US)
    for _ in range(2):
        world.api.link(seats(1, WORKSHOP))
    world.sql("UPDATE orders SET previous_id = (SELECT min(id) FROM orders) WHERE channel = 'link'")
    assert world.audit() == [f"seats: order {order['id']} was replaced by two open payment links"]
