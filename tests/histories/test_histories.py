import os
import sys
from collections import Counter

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from services import worker
from services.memberships import renewals
from tests.histories.gifts import ShopWithGifts
from tests.histories.members import Members
from tests.support.clients import seats
from tests.support.mischief import before_step, crash, meanwhile
from tests.support.stripe_side import INDIA, US
from tests.support.world import MINUTE

# For each seed, on each database.
HISTORIES = int(os.environ.get("HISTORIES", "6"))
SEEDS = range(int(os.environ.get("SEEDS", "1")))


@pytest.mark.parametrize("number", SEEDS)
@pytest.mark.parametrize("machine", [ShopWithGifts, Members], ids=["shop", "members"])
def test_after_any_history_the_books_are_right(rig, machine, number, monkeypatch):
    monkeypatch.setattr(renewals, "SECONDS_FOR_EACH", 0)  # the sandbox needs no such pace
    tally = Counter()

    @seed(number)
    def new_shop():
        return machine(rig, tally)

    # Shrinking takes many minutes, and twenty steps are few enough to read.
    run_state_machine_as_test(
        new_shop,
        settings=settings(max_examples=HISTORIES, stateful_step_count=20, phases=[Phase.generate]),
    )
    sys.stdout.write(f"{tally.most_common()}\n")
    assert tally["histories"] >= HISTORIES


@pytest.mark.parametrize("step", range(5))
@pytest.mark.parametrize(("card", "outcome"), [(INDIA, "paid"), (US, "cancelled: card_country")])
def test_wherever_the_process_dies_in_settling_the_sweep_finishes_the_order(
    world, step, card, outcome
):
    order = world.api.checkout(seats(1, "interview-march"), country="IN")
    world.stripe.pay(order["checkout_url"], card)
    with before_step(world.app, step, crash) as crashed:
        world.stripe.courier.deliver(world.stripe.drop_events()[-1])
    world.stripe.courier.mode = "drop"
    world.wait(MINUTE)
    world.wait(MINUTE)
    assert crashed
    assert (world.api.outcome(order), len(world.mail.messages), world.audit(stripe=True)) == (
        outcome,
        1,
        [],
    )


def test_a_dead_runners_job_is_taken_up_again_within_a_minute(world):
    world.api.refund(world.buy(seats()))
    with before_step(world.app, 1, crash):
        world.work()
    world.wait(29)
    assert world.stripe.refunds() == []
    world.wait(1)
    assert world.stripe.refunds() == [(4500, "succeeded")]


def test_a_slow_runner_keeps_its_job_so_its_mail_is_sent_once(world):
    world.stripe.pay(world.api.checkout(seats())["checkout_url"])
    world.stripe.deliver_events()
    with (
        world.app.app_context(),
        before_step(world.app, 1, meanwhile(lambda: world.wait(MINUTE))) as overtaken,
    ):
        worker.run_mail_jobs()
    assert (bool(overtaken), len(world.mail.messages)) == (True, 1)
