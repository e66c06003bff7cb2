"""Charging a saved card needs no webhook, and its guards hold when they are asked directly."""

from types import SimpleNamespace

import pytest

from rules.actors import WORKER
from rules.checkout_request import ATTEMPT_KEY
from rules.errors import OrderClosed
from services.memberships import changes, period_orders, renewals
from services.payments import charges
from tests.support.members import CHARGE, Member, back_up, bank, go_to, saved_cards, taken
from tests.support.stripe_side import INDIA
from tests.support.world import DAY, MINUTE


@pytest.fixture
def member(world):
    """Their renewal is due, and Stripe's events are lost."""
    joined = Member(world)
    world.stripe.courier.mode = "drop"
    world.set_clock(joined.paid_until)
    return joined


def test_a_renewal_is_fulfilled_at_once_under_a_key_of_its_own(world, member):
    with world.app.app_context():
        renewals.run(None)
    [call], [renewal, _] = world.stripe.calls(CHARGE), world.api.get("/orders").json["orders"]
    assert (renewal["status"], renewal["id"] in call.key) == ("paid", True)


def test_a_stolen_card_is_forgotten_at_once(world, member):
    bank(world, unattended_decline="stolen_card")
    world.finish()
    world.finish()
    assert (member.standing[0], saved_cards(world)) == ("past_due", [])


def test_the_sweep_finds_a_charge_whose_answer_was_lost_once_its_lease_is_over(world, member):
    world.stripe.fail(CHARGE, lose=True, when="after")
    world.work()
    world.wait(29)
    assert member.standing[1] == "2030-02-15"
    world.wait(1)
    assert (member.standing[1], taken(world)) == ("2030-03-15", [3200] * 2)


def test_a_charge_that_stripe_does_not_have_is_given_up_after_ten_minutes(world, member):
    def is_in_doubt_after(seconds):
        world.skip(seconds)
        with world.app.app_context():
            [attempt] = period_orders.open_order(changes.by_id(member.id)).attempts
            assert not charges.find(attempt, WORKER)
            return charges.is_in_doubt(attempt)

    world.stripe.fail(CHARGE, lose=True)
    world.work()
    assert [is_in_doubt_after(10 * MINUTE - 1), is_in_doubt_after(1)] == [True, False]


def test_a_lost_charge_is_not_taken_for_an_earlier_one_that_bears_its_number(world, member):
    bank(world, unattended_decline="insufficient_funds")
    world.work()
    world.stripe.fail(CHARGE, lose=True)
    world.wait(DAY)
    with world.app.app_context():
        declined, lost = period_orders.open_order(changes.by_id(member.id)).attempts
        intents = world.stripe.account.all("payment_intent")
        [earlier] = (each for each in intents if each["id"] == declined.intent_id)
        earlier["metadata"][ATTEMPT_KEY] = str(lost.id)  # a restored backup uses numbers again
        assert (charges.find(lost, WORKER), charges.is_in_doubt(lost)) == (False, True)


def test_nothing_is_charged_for_an_order_whose_membership_has_just_been_paused(world, member):
    with world.app.app_context():
        membership = changes.by_id(member.id)
        order = period_orders.place(membership, membership.renews_at, WORKER)
        changes.pause(membership, None, WORKER)
        charges.charge(order, 0, WORKER)
    assert world.stripe.calls(CHARGE) == []
    world.work()


def test_nothing_is_charged_by_a_worker_that_has_not_seen_the_last_attempt(world, member):
    bank(world, unattended_decline="insufficient_funds")
    world.work()
    with world.app.app_context():
        charges.charge(period_orders.open_order(changes.by_id(member.id)), 0, WORKER)
    assert len(world.stripe.calls(CHARGE)) == 1


@pytest.mark.parametrize("change", ["cancelled", "renewed"])
def test_no_order_is_placed_for_a_period_that_is_no_longer_the_next(world, change):
    member = Member(world)
    start = member.paid_until
    member.cancel() if change == "cancelled" else go_to(world, "02-15")
    with world.app.app_context(), pytest.raises(OrderClosed):
        period_orders.place(changes.by_id(member.id), start, WORKER)


def test_only_the_steps_that_call_stripe_are_spaced_out(world, monkeypatch):
    world.staff().fill_in(
        "/staff/orders/new?item=product:club", email="cash@example.com", payment="cash"
    )
    for name in ("ann", "bo"):
        Member(world, email=f"{name}@example.com")
    slept = []
    monkeypatch.setattr(renewals, "SECONDS_FOR_EACH", 2)
    monkeypatch.setattr(
        renewals, "time", SimpleNamespace(monotonic=lambda: 0.5, sleep=slept.append)
    )
    world.wait(31 * DAY)
    assert (slept, taken(world)) == ([0, 2], [3200] * 4)


def test_a_restored_backup_does_not_end_a_membership_whose_link_had_been_paid(world):
    member = Member(world, card=INDIA)
    go_to(world, "02-15")
    restore = back_up(world)
    member.pay_link(INDIA)
    restore()
    go_to(world, "02-23")
    assert (member.standing, world.stripe.takings()) == (("active", "2030-03-15"), 6400)


def test_a_restored_backup_of_a_paused_membership_returns_the_payment_made_since(world):
    member = Member(world)
    world.staff().fill_in(f"{member.staff_url}/pause")
    restore = back_up(world)
    world.staff("staff").fill_in(f"{member.staff_url}/resume", "[name=agreed]")
    go_to(world, "02-15")
    restore()
    go_to(world, "02-15", hour=13)
    world.wait(MINUTE)
    assert (member.standing[0], world.stripe.takings()) == ("paused", 3200)


def test_a_restored_backup_keeps_a_renewal_that_was_paid_by_upi(world):
    member = Member(world, "library", INDIA, country="IN", method="upi")
    go_to(world, "01-09", year=2031)
    restore, browser = back_up(world), world.visitor()
    link = member.page.html.select_one("#membership a.primary")["href"]
    world.stripe.pay(browser.fill_in(link, "[name=method][value=upi]").location, method="upi")
    world.finish()
    restore()
    go_to(world, "01-16", year=2031)
    assert member.standing == ("active", "2032-01-15")
