"""How many statements the busiest paths take. `make bench` has the times."""

from contextlib import contextmanager, suppress
from functools import partial

import pytest

from models.jobs import JobKind
from rules.actors import COMMAND_LINE
from services import jobs
from services.locks import lock
from services.orders import orders
from tests.support.clients import PACK, seats
from tests.support.mischief import Crash, crash, meanwhile
from tests.support.staff_mail import choose
from tests.support.world import MINUTE


@contextmanager
def counting(world, counts, name):
    with world.statements() as run:
        yield
    counts[name] = sum(not statement.startswith("BEGIN") for statement in run)


@pytest.mark.parametrize("readers", [0, 3])
def test_a_purchase_takes_at_most_55_and_leaves_the_sweep_nothing(world, readers):
    for number in range(readers):
        choose(world.staff("staff", f"{number}@shop.example"), sales=True)
    world.buy(seats())
    visitor, counts = world.visitor(), {}
    with counting(world, counts, "choosing"):
        cart = visitor.book()
    with counting(world, counts, "checkout"):
        back = world.stripe.pay(visitor.check_out(cart).location)
    with counting(world, counts, "three events"):
        world.stripe.deliver_events()
    with counting(world, counts, "coming back"):
        assert "You paid £45" in visitor.get(back).text
    events = 25 if readers else 24  # one tells all who want an email for each sale
    assert counts == {"choosing": 7, "checkout": 17, "three events": events, "coming back": 6}
    assert sum(counts.values()) <= 55
    assert len(world.stripe.calls()) == 2 * 3
    for table in ("orders", "attempts"):
        assert world.sql(f"SELECT count(next_check_at) FROM {table}") == [(0,)]


def test_a_checkout_takes_twelve_and_a_check_in_five(world):
    order, counts = world.buy(seats(3)), {}
    with counting(world, counts, "checkout"):
        world.api.checkout(seats())
    for code in order["passes"]:
        with counting(world, counts, code):
            assert world.api.scan(code) == "admitted"
    assert list(counts.values()) == [12, 5, 5, 5]


def test_locking_reads_an_order_again_only_if_another_has_locked_it(world):
    counts = {}
    for size in (1, 6):
        order = world.buy(seats(size), PACK)
        with world.app.app_context():
            ours = orders.by_id(order["id"])
            with counting(world, counts, ("unchanged", size)), lock(ours):
                assert len(ours.passes) == size
            meanwhile(partial(world.api.refund, order, passes=order["passes"][:1]))()
            with counting(world, counts, ("changed", size)), lock(ours):
                assert (len(ours.passes), ours.refunded) == (size - 1, 4500)
    assert list(counts.values()) == [1, 4, 1, 4]


def test_what_a_failed_transaction_did_to_an_order_is_forgotten(world):
    order = world.api.checkout(seats())
    with world.app.app_context():
        ours = orders.by_id(order["id"])
        with suppress(Crash), lock(ours) as locked:
            orders.lapse(locked, COMMAND_LINE)
            crash()
        assert [seat.state for seat in ours.seats] == ["held"]
        meanwhile(lambda: world.visitor().act(order["url"], "/cancel"))()
        with lock(ours):
            assert (ours.state, [seat.state for seat in ours.seats]) == ("cancelled", ["released"])


def test_a_job_is_claimed_in_one(world):
    world.api.refund(world.buy(seats()))
    counts = {}
    with world.app.app_context():
        with counting(world, counts, "claim"):
            assert jobs.claim("first", [JobKind.REFUND]).tries == 1
        assert (counts, jobs.claim("second", [JobKind.REFUND])) == ({"claim": 1}, None)


@pytest.mark.parametrize("minutes_to_pay", [0, 8])
def test_a_sale_is_made_within_a_minute_if_only_the_payments_own_event_comes(world, minutes_to_pay):
    order = world.api.checkout(seats())
    for _ in range(minutes_to_pay):
        world.wait(MINUTE)
    world.stripe.pay(order["checkout_url"])
    for event in world.stripe.drop_events():
        if event["type"] != "checkout.session.completed":
            assert world.stripe.courier.deliver(event) == 200
    world.wait(MINUTE)
    assert world.api.outcome(order) == "paid"
