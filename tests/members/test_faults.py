from itertools import takewhile

import pytest

from rules.permissions import Ability
from services import worker
from services.memberships import renewals
from services.upkeep import stripe_key, trial_sale
from tests.support.members import (
    CHARGE,
    Member,
    back_up,
    charges,
    go_to,
    saved_cards,
    subjects,
    taken,
)
from tests.support.mischief import before_step, crash, meanwhile
from tests.support.stripe_side import INDIA
from tests.support.world import DAY, HOUR, MINUTE

STEPS = range(17)
A_MONTH = 31 * DAY


def calm_down(world):
    for gap in (MINUTE, 10 * MINUTE, 10 * MINUTE, HOUR):
        world.wait(gap)


def renew(world):
    with world.app.app_context():
        worker.run_renewals()


def test_wherever_the_process_dies_a_period_is_charged_once(world):
    member, crashes = Member(world), []
    world.stripe.courier.mode = "drop"
    for step in STEPS:
        world.set_clock(member.paid_until)
        with before_step(world.app, step, crash) as crashed:
            renew(world)
        crashes.append(bool(crashed))
        world.stripe.desk.forget_keys()
        calm_down(world)
    assert (crashes[0], crashes[-1]) == (True, False)
    assert [status for _, status in charges(world)] == ["succeeded"] * (len(STEPS) + 1)
    assert (len(world.mail.messages), world.audit(stripe=True)) == (len(STEPS) + 1, [])


def test_wherever_a_second_worker_takes_over_a_period_is_charged_once(world):
    member = Member(world)

    def overtake():
        world.skip(6 * MINUTE)
        with world.app.app_context():
            renewals.run(None)

    for step in STEPS:
        world.set_clock(member.paid_until)
        with before_step(world.app, step, meanwhile(overtake)):
            renew(world)
        world.finish()
        calm_down(world)
    assert [status for _, status in charges(world)] == ["succeeded"] * (len(STEPS) + 1)
    assert world.audit(stripe=True) == []


@pytest.mark.parametrize("step", STEPS[3:15])
def test_wherever_a_cancellation_comes_the_member_has_the_period_or_the_money(world, step):
    member = Member(world)
    world.skip(A_MONTH)
    with before_step(world.app, step, meanwhile(member.cancel)) as cancelled:
        renew(world)
    world.finish()
    calm_down(world)
    assert cancelled
    assert (member.standing, world.stripe.takings()) in (
        (("ended", "2030-02-15"), 3200),
        (("ending", "2030-03-15"), 6400),
    )
    assert world.audit(stripe=True) == []


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("fault", [{"lose": True}, {"status": 500}, {"status": 429}])
def test_a_lost_answer_and_forgotten_keys_lead_to_one_charge_and_no_blame(world, fault, when):
    member = Member(world)
    world.stripe.courier.mode = "drop"
    world.stripe.fail(CHARGE, when=when, **fault)
    world.wait(A_MONTH)
    world.stripe.desk.forget_keys()
    world.wait(2 * DAY)
    calm_down(world)
    assert [status for _, status in charges(world)] == ["succeeded"] * 2
    assert (member.standing[1], subjects(world, 1)) == (
        "2030-03-15",
        ["Your membership is renewed"],
    )


def test_a_key_that_may_not_renew_is_the_shops_trouble_and_not_the_members(world):
    member = Member(world)
    world.stripe.switches.key_lacks = ["customer_read"]
    go_to(world, "02-15")
    go_to(world, "02-25")
    assert "write access to Customers" in world.staff().get("/staff").text
    world.stripe.switches.key_lacks = []
    calm_down(world)
    assert (member.standing, subjects(world, 1)) == (
        ("active", "2030-03-15"),
        ["Your membership is renewed"],
    )


@pytest.mark.parametrize(
    ("back_on", "charged", "paid_until"),
    [("04-20", ["04-20"], "2030-05-15"), ("05-12", [], "2030-02-15")],
)
def test_after_an_outage_nobody_pays_for_periods_gone_by(world, back_on, charged, paid_until):
    member = Member(world)
    go_to(world, back_on)
    assert [day for day, _ in charges(world)[1:]] == charged
    assert (member.standing, member.products) == (("active", paid_until), ["club"])
    go_to(world, "05-15")
    assert member.standing == ("active", "2030-06-15")


@pytest.mark.parametrize("by_link", [False, True])
def test_a_restored_backup_takes_the_payment_that_stripe_has_and_charges_nothing(world, by_link):
    member = Member(world, card=INDIA) if by_link else Member(world)
    restore = back_up(world)
    go_to(world, "02-15")
    if by_link:
        member.pay_link(INDIA)
    restore()
    told = len(world.mail.messages)
    go_to(world, "02-18")
    assert (member.standing, taken(world)) == (("active", "2030-03-15"), [3200] * 2)
    assert (subjects(world, told), world.audit(stripe=True)) == (["Your membership is renewed"], [])


def test_a_restored_backup_follows_a_billing_day_that_a_pause_had_moved(world):
    member = Member(world)
    restore = back_up(world)
    world.staff().fill_in(f"{member.staff_url}/pause", until="2030-02-24")
    go_to(world, "02-24")
    restore()
    go_to(world, "02-25")
    world.wait(MINUTE)
    assert (member.standing[1], taken(world)) == ("2030-03-24", [3200] * 2)


def test_a_link_in_a_restored_backup_cannot_be_paid_a_second_time(world):
    member = Member(world, card=INDIA)
    go_to(world, "02-09")
    restore = back_up(world)
    member.pay_link(INDIA)
    restore()
    assert member.open_link() is None
    assert (member.standing, world.stripe.open_pages()) == (("active", "2030-03-15"), [])


def test_a_restored_backup_does_not_charge_someone_who_had_cancelled(world):
    member = Member(world)
    restore = back_up(world)
    member.cancel()
    world.finish()
    restore()
    go_to(world, "02-15")
    assert (member.standing[0], len(charges(world))) == ("ended", 1)


def test_a_restored_backup_does_not_charge_a_plan_that_had_been_changed(world):
    member = Member(world, "regular")
    restore = back_up(world)
    member.choose("Clay club")
    world.finish()
    restore()
    go_to(world, "02-15")
    assert (member.standing[0], len(charges(world))) == ("past_due", 1)


@pytest.mark.parametrize(
    ("damage", "breach"),
    [
        (
            "UPDATE orders SET period_ends_at = '2030-02-20 00:00:00' WHERE id = :first",
            "is for days that were paid for already",
        ),
        (
            "UPDATE membership_changes SET state = 'ending' WHERE order_id = :first",
            "was charged after its membership was stopped",
        ),
        ("UPDATE membership_changes SET order_id = :first", "did not extend its membership"),
        ("UPDATE memberships SET paid_until = joined_at", "does not last as long as it is paid"),
        ("UPDATE memberships SET next_step_at = NULL", "has no renewal scheduled"),
    ],
)
def test_the_audit_finds_a_period_that_was_wrongly_charged(world, damage, breach):
    Member(world)
    go_to(world, "02-15")
    world.sql(damage, first=world.sql("SELECT min(id) FROM orders")[0][0])
    world.audited = False
    assert any(breach in found for found in world.audit())


@pytest.mark.parametrize("stripe_tax", [False, True])
def test_the_trial_sale_makes_a_renewals_calls_and_leaves_no_card_or_money(world, stripe_tax):
    world.configure(stripe_tax=stripe_tax)
    with world.app.app_context():
        steps = takewhile(lambda step: step[0] != "Lists", trial_sale.run())
        found = {name: finding.level for name, finding in steps}
    assert (found["Renewal"], found["Page (GBP, membership, card)"]) == ("ok", "ok")
    assert (set(found.values()), saved_cards(world), world.stripe.takings()) == ({"ok"}, [], 0)


def test_the_doctor_asks_for_the_permissions_of_a_renewal(world):
    world.stripe.switches.key_lacks = ["payment_method_write", "tax_write"]
    with world.app.app_context():
        assert stripe_key.lacking(stripe_key.needed()) == [Ability.KEEP_CARDS]
