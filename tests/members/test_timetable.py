"""Exactly when each thing happens. The clock moves only to the steps that a membership asks for.

Every member joins on 15 January at 10:20.
"""

from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from gateways import clock
from models import Membership
from models.database import db
from tests.support.clients import AGREE
from tests.support.members import (
    CHARGE,
    SAVED_THEN_DECLINED,
    Member,
    bank,
    change_plan,
    charges,
    go_to,
    subjects,
    taken,
)
from tests.support.stripe_side import CAPTURE, INDIA
from tests.support.world import DAY, MINUTE

RENEWED, ENDED = "Your membership is renewed", "Your membership has ended"
PAST_DUE, LAST_CALL = "Your membership needs a payment", "Your membership is about to end"


def next_step(world):
    with world.app.app_context():
        return db.session.scalar(sa.select(Membership.next_step_at))


def steps(world, number):
    """The time of each, whether it tried the card, and its emails."""
    world.finish()
    found = []
    for _ in range(number):
        told, tried = len(world.mail.messages), len(world.stripe.calls(CHARGE))
        world.set_clock(next_step(world))
        world.finish()
        charge = ["charge"] * (len(world.stripe.calls(CHARGE)) - tried)
        found.append((f"{clock.now():%m-%d %H:%M}", *charge, *subjects(world, told)))
    return found


def last_change(world):
    return world.sql("SELECT what FROM membership_changes ORDER BY id")[-1][0]


def test_a_card_that_is_declined(world):
    Member(world, card=SAVED_THEN_DECLINED)
    assert steps(world, 6) == [
        ("02-15 10:20", "charge", PAST_DUE),
        ("02-16 10:20", "charge"),
        ("02-18 10:20", "charge"),
        ("02-20 10:20", LAST_CALL),
        ("02-21 10:20", "charge"),
        ("02-22 10:20", ENDED),
    ]
    assert next_step(world) is None


def test_a_member_who_pays_by_link(world):
    Member(world, card=INDIA)
    assert steps(world, 3) == [
        ("02-08 10:20", "Your link to renew"),
        ("02-15 10:20", PAST_DUE),
        ("02-20 10:20", LAST_CALL),
    ]


@pytest.mark.parametrize(("late", "last_call"), [(DAY, "02-20 10:20"), (DAY + 60, "02-21 10:21")])
def test_a_member_who_is_asked_over_a_day_late_still_has_a_whole_week(world, late, last_call):
    member = Member(world, card=INDIA)
    steps(world, 1)
    world.set_clock(member.paid_until)
    world.skip(late)
    assert steps(world, 1) == [(last_call, LAST_CALL)]


def test_a_yearly_membership(world):
    Member(world, "library")
    assert steps(world, 3) == [
        ("12-16 10:20", "Your membership renews soon"),
        ("01-15 10:20", "charge", RENEWED),
        ("12-16 10:20", "Your membership renews soon"),
    ]


def test_a_renewal_that_is_due_already_is_not_announced_as_coming(world):
    world.set_clock(Member(world, "library").paid_until)
    world.finish()
    assert subjects(world, 1) == [RENEWED]


def test_a_free_yearly_membership_has_no_notice_and_no_link(world):
    change_plan(world, "library", price=0)
    world.api.checkout({"product": "library"})
    world.finish()
    assert next_step(world) == datetime(2031, 1, 15, 10, 20, tzinfo=UTC)


def test_a_cancellation(world):
    Member(world).cancel()
    assert (steps(world, 1), next_step(world)) == ([("02-15 10:20", ENDED)], None)


def test_a_pause(world):
    member = Member(world)
    world.staff().fill_in(f"{member.staff_url}/pause", until="2030-03-01")
    assert (steps(world, 1), last_change(world)) == ([("02-15 10:20",)], "Its pause began.")
    notice, restart, renewal = steps(world, 3)
    assert notice == ("02-22 10:20", "Your membership renews soon")
    assert (restart[:2], renewal) == (("03-01 10:20", "charge"), ("04-01 09:20", "charge", RENEWED))


def test_only_a_person_who_ends_a_pause_makes_a_change_that_stripe_must_note(world):
    def revision():
        return world.sql("SELECT revision FROM memberships")[0][0]

    member, staff = Member(world), world.staff()
    staff.fill_in(f"{member.staff_url}/pause", until="2030-03-01")
    paused = revision()
    go_to(world, "03-01")
    assert revision() == paused
    staff = world.staff("staff")
    staff.fill_in(f"{member.staff_url}/pause")
    paused = revision()
    staff.fill_in(f"{member.staff_url}/resume", AGREE)
    assert revision() > paused


def test_a_plan_that_is_paid_ahead(world):
    member = Member(world)
    member.choose("Regular")
    world.staff().fill_in(f"{member.staff_url}/by-hand", AGREE)
    assert (steps(world, 1), last_change(world)) == ([("02-15 10:20",)], "Its new plan began.")
    member.choose("Clay club")
    assert steps(world, 1) == [("03-15 10:20", "charge", RENEWED)]
    assert last_change(world).startswith("Renewed for £32")


def test_a_charge_that_stripe_is_too_busy_for_is_sent_again_after_growing_gaps(world):
    Member(world)
    world.stripe.fail(CHARGE, status=429, times=3)
    assert steps(world, 4) == [
        ("02-15 10:20", "charge"),
        ("02-15 10:21", "charge"),
        ("02-15 10:23", "charge"),
        ("02-15 10:27", "charge", RENEWED),
    ]


@pytest.mark.parametrize("status", [409, 500])
def test_a_charge_in_doubt_is_looked_for_until_it_is_given_up(world, status):
    Member(world)
    world.stripe.fail(CHARGE, status=status)
    assert steps(world, 3) == [("02-15 10:20", "charge"), ("02-15 10:25",), ("02-15 10:26",)]
    world.wait(4 * MINUTE - 1)
    assert len(charges(world)) == 1
    world.wait(MINUTE)
    world.wait(MINUTE)
    assert (taken(world), subjects(world, 1)) == ([3200] * 2, [RENEWED])


def test_a_renewal_that_is_being_settled_is_looked_at_each_minute(world):
    Member(world)
    world.stripe.fail(CAPTURE, status=500, times=99)
    first, _, third = steps(world, 3)
    assert (first, third[1:]) == (("02-15 10:20", "charge"), ())
    assert (next_step(world) - clock.now()).total_seconds() == MINUTE


def test_a_retry_waits_an_hour_for_a_member_who_is_on_stripes_page_and_then_closes_it(world):
    member = Member(world)
    bank(world, unattended_decline="insufficient_funds")
    steps(world, 1)
    bank(world, unattended_decline=None)
    world.skip(DAY - 30 * MINUTE)
    page = member.open_link()
    assert steps(world, 2) == [("02-16 10:20",), ("02-16 10:50", "charge", RENEWED)]
    assert world.stripe.session(page)["status"] == "expired"


def test_a_new_card_gets_all_its_own_tries(world):
    member = Member(world, card=SAVED_THEN_DECLINED)
    steps(world, 2)
    member.new_card(SAVED_THEN_DECLINED)
    assert steps(world, 2) == [("02-17 10:20", "charge"), ("02-19 10:20", "charge")]
    assert [day for day, _ in charges(world)[1:4]] == ["02-15", "02-16", "02-16"]


def test_a_member_whose_payment_is_being_settled_is_not_past_due(world):
    member = Member(world, card=INDIA)
    go_to(world, "02-14")
    world.stripe.fail(CAPTURE, status=500, times=99)
    member.pay_link(INDIA)
    go_to(world, "02-15")
    assert (member.standing[0], subjects(world, 1)) == ("active", ["Your link to renew"])


def test_the_time_of_a_pause_is_not_taken_for_an_outage(world):
    member = Member(world)
    world.staff().fill_in(f"{member.staff_url}/pause")
    go_to(world, "04-20")
    changes = world.sql("SELECT what FROM membership_changes ORDER BY id")
    assert changes[1:] == [("Paused.",), ("Its pause began.",)]
