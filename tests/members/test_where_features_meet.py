import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from pydantic import SecretStr

from sandbox.methods import number_for
from services import worker
from services.grants import membership_state
from services.upkeep import modes
from tests.support.clients import AGREE, seats
from tests.support.mailbox import link_in, text_of
from tests.support.members import (
    CHARGE,
    SAVED_THEN_DECLINED,
    Member,
    back_up,
    change_plan,
    go_to,
    on,
    saved_cards,
    subjects,
    taken,
)
from tests.support.people import page_of
from tests.support.stripe_side import CAPTURE, DECLINED, INDIA, US
from tests.support.world import DAY, MINUTE


def book(world, day, number=1):
    return world.api.checkout(seats(number, on(day)), use_credits=True)


def last_mail(world):
    return text_of(world.mail.messages[-1])


def correct(world, order, email):
    url = f"/staff/orders/{order['id']}"
    return world.staff().fill_in(url, "form:has([name=email]) .primary", email=email)


@pytest.mark.parametrize("cause", ["tax was turned on", "a 400"])
def test_a_charge_that_stripe_refuses_keeps_the_card_tells_staff_and_blames_no_bank(world, cause):
    member = Member(world)
    world.stripe.fail(CHARGE, status=400) if cause == "a 400" else world.configure(stripe_tax=True)
    go_to(world, "02-15")
    assert "We could not charge your saved card" in last_mail(world)
    assert (saved_cards(world), world.concerns()) == (["0000"], ["renewal"])
    member.pay_link()
    go_to(world, "03-15")
    assert (taken(world), world.concerns()) == ([3200] * 3, [])


def test_a_stray_404_costs_no_card_and_staff_hear_of_renewals_that_stall(world):
    member = Member(world)
    world.stripe.fail("GET /v1/customers/", status=404, times=99)
    go_to(world, "02-16")
    assert "1 renewal could not be made on time" in world.staff().get("/staff").text
    assert "We have yet to take £32" in member.page.text
    world.stripe.mend()
    world.wait(10 * MINUTE)
    assert member.standing == ("active", "2030-03-15")


def test_an_authorisation_that_runs_out_is_made_again(world):
    member = Member(world)
    world.stripe.fail(CAPTURE, status=500, times=99)
    go_to(world, "02-15")
    world.stripe.mend()
    world.wait(6 * DAY)
    world.wait(2 * MINUTE)
    assert (member.standing, taken(world)) == (("active", "2030-03-15"), [3200] * 2)


def test_after_many_declines_on_its_link_a_member_gets_another_the_next_day(world):
    member = Member(world, card=SAVED_THEN_DECLINED)
    go_to(world, "02-15")
    page = member.open_link()
    for _ in range(6):
        world.stripe.pay(page, DECLINED)
        world.finish()
    world.wait(MINUTE)
    assert (member.standing[0], member.page.html.select("a.primary")) == ("past_due", [])
    world.wait(DAY)
    assert "Pay £32" in world.visitor().get(link_in(world.mail.messages[-1])).text


@pytest.mark.parametrize(("payment", "day"), [("complimentary", "02-16"), ("cash", "02-09")])
def test_going_live_keeps_the_members_whom_no_test_card_paid_for(world, payment, day):
    typed = {"email": "gil@example.com", "payment": payment}
    world.staff().fill_in("/staff/orders/new?item=product:club", **typed)
    Member(world)
    go_to(world, day)
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    with world.app.app_context():
        modes.enter()
    assert world.sql("SELECT state FROM memberships ORDER BY id") == [("active",), ("ended",)]


@pytest.mark.parametrize("cancelled", ["in the backup", "after the restore"])
def test_a_restored_backup_that_gives_no_period_returns_the_payment_for_it(world, cancelled):
    member = Member(world)
    if cancelled == "in the backup":
        member.cancel()
    restore = back_up(world)
    world.api.post(f"/memberships/{member.id}/resume")
    go_to(world, "02-15")
    restore()
    if cancelled == "after the restore":
        member.cancel()
    go_to(world, "02-16")
    world.wait(MINUTE)
    assert (member.standing[0], world.stripe.takings()) == ("ended", 3200)
    assert world.audit(stripe=True) == []


def test_no_merge_correction_or_resuming_makes_someone_pay_twice_for_one_membership(world):
    old, new = Member(world, email="old@example.com"), Member(world, email="new@example.com")
    assert "twice" in correct(world, old.order, new.email).text
    staff, merge = world.staff("staff"), f"{page_of(world, new.email)}/merge"
    staff.fill_in(f"{old.staff_url}/pause", until="2030-02-20")
    assert "twice" in staff.fill_in(merge, email=old.email).text
    old.cancel()
    staff.fill_in(merge, email=old.email)
    assert "twice" in world.api.post(f"/memberships/{old.id}/resume").json["message"]


def test_a_corrected_address_gets_a_new_link_and_stripe_hears_of_it(world):
    member = Member(world, card=INDIA, email="typo@example.com")
    go_to(world, "02-09")
    page = member.open_link()
    correct(world, member.order, "right@example.com")
    world.finish()
    links = [it["To"] for it in world.mail.messages if "link to renew" in it["Subject"]]
    assert links == ["typo@example.com", "right@example.com"]
    assert world.stripe.session(page)["status"] == "expired"
    assert world.stripe.account.all("customer")[0]["email"] == "right@example.com"


def test_paying_early_after_an_outage_keeps_the_days_before(world):
    member = Member(world, card=INDIA)
    go_to(world, "03-10")
    member.pay_link(INDIA)
    assert (member.products, book(world, "03-12")["due"]) == (["club"], 0)


def test_a_seat_ends_with_the_membership_by_the_time_that_its_class_now_has(world):
    member, staff = Member(world), world.staff()
    for day, moved_to in (("02-12", "02-20"), ("02-19", "02-13")):
        book(world, day)
        staff.fill_in(f"/staff/dates/{on(day)}/edit", starts=f"2030-{moved_to}T18:00")
    member.cancel()
    world.finish()
    [mail] = (text_of(it) for it in world.mail.messages if "will end" in it["Subject"])
    assert ("20 February" in mail, "13 February" in mail) == (True, False)
    go_to(world, "02-16")
    assert [world.api.seats(on(day))["sold"] for day in ("02-12", "02-19")] == [0, 1]


def test_refunding_this_period_and_then_the_next_ends_it(world):
    member = Member(world)
    world.staff().fill_in(f"{member.staff_url}/by-hand", AGREE)
    for order in reversed(world.api.get("/orders").json["orders"]):
        world.api.refund(order)
    assert member.standing[0] == "ended"


def test_the_first_charge_after_a_pause_is_announced_and_cancelling_is_no_way_out_of_one(world):
    member = Member(world)
    world.staff().fill_in(f"{member.staff_url}/pause", until="2030-03-01")
    go_to(world, "02-23")
    assert subjects(world)[-1] == "Your membership renews soon"
    assert "It starts again on 1 March 2030, at £32 a month" in last_mail(world)
    other = Member(world, email="b@example.com")
    world.staff("staff").fill_in(f"{other.staff_url}/pause")
    assert not other.cancel().html.select("#resume")


def test_going_back_on_a_change_of_plan_leads_to_the_announced_price_and_no_sooner(world):
    member = Member(world)
    go_to(world, "02-10")
    change_plan(world, "club", price=40)
    world.staff().fill_in("/staff/members/prices/club", AGREE)
    world.finish()
    assert "\nFrom 15 March 2030" in f"\n{last_mail(world)}"
    member.choose("Regular")
    member.cancel()
    member.press("#resume")
    member.choose("Stay on")
    go_to(world, "02-15")
    go_to(world, "03-15")
    assert taken(world) == [3200, 3200, 4000]


def test_a_checked_price_cannot_be_gone_back_to_with_a_card_that_fails_it(world):
    world.turn_parity_on()
    change_plan(world, "club", regional=True)
    member = Member(world, card=number_for("BR"), country="BR")
    member.choose("Clay club: £32 a month, with any card")
    member.new_card(US)
    assert "Stay on" not in world.visitor().get(f"{member.url}/plan").text


def test_a_plan_that_is_paid_ahead_says_when_it_starts(world):
    member = Member(world, card=INDIA)
    member.choose("Glaze library")
    go_to(world, "02-09")
    member.pay_link(INDIA)
    assert "This plan starts on 15 February 2030" in member.page.text
    assert (member.products, world.api.try_checkout({"product": "club"}).status_code) == (
        ["club"],
        422,
    )


def test_members_keep_a_class_or_a_product_that_the_plan_drops_until_they_are_told(world):
    member = Member(world, "library")
    Member(world)
    change_plan(world, "library", contains=["numerical-pack"])
    change_plan(world, "club", classes=["wheel-taster"])
    go_to(world, "02-15")
    assert book(world, "02-19")["due"] == 0
    asking = world.staff().get("/staff/members/prices/club").text
    assert "to £32 a month (2 seats a month in Wheel throwing taster)" in asking
    go_to(world, "01-16", year=2031)
    assert {"glaze-app", "numerical-pack"} < set(member.products)


def test_a_smaller_plan_names_the_seats_that_it_will_lose(world):
    member = Member(world, "regular")
    for day in ("02-19", "02-21", "02-26"):
        book(world, day)
    assert "26 February" in member.choose("Clay club").text_of("#seats-lost")
    world.finish()
    assert "released:\nEvening drop-in, Tue 26 February" in last_mail(world).replace("\r", "")


def test_the_cart_says_why_a_membership_does_not_pay(world):
    Member(world)
    book(world, "01-22", 2)
    for day, why in (("01-24", "no more seats in that period"), ("03-19", "that far ahead")):
        assert why in world.signed_in().get(f"/buy/{on(day)}").text_of("#unused-credits")
        world.skip(MINUTE)


def test_releasing_seats_and_booking_with_the_same_pack_never_deadlock(world, monkeypatch):
    world.buy({"product": "three-pack"})
    member = Member(world)
    assert book(world, "02-19", 3)["due"] == 0  # two by the membership, and one by the pack
    member.choose("Glaze library")
    world.set_clock(member.paid_until - timedelta(days=1))
    world.staff().fill_in(f"{member.staff_url}/by-hand", AGREE)
    lock, is_half_way = membership_state.lock, threading.Event()

    def slow_at_first(membership_id):
        if not is_half_way.is_set():
            is_half_way.set()
            time.sleep(2)  # for longer than PostgreSQL waits to look for a deadlock
        return lock(membership_id)

    def release():
        with world.app.app_context():
            worker.run_the_studio()

    monkeypatch.setattr(membership_state, "lock", slow_at_first)
    with ThreadPoolExecutor(1) as pool:
        releasing = pool.submit(release)
        assert is_half_way.wait(10)
        assert book(world, "02-14", 3)["due"] == 0
        releasing.result()
    assert world.sql("SELECT error FROM jobs WHERE error IS NOT NULL") == []
