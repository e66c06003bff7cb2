from datetime import UTC, datetime

import pytest

from sandbox import customers
from sandbox.methods import number_for
from tests.support.mailbox import link_in, text_of
from tests.support.members import (
    ASKS_AGAIN,
    SAVED_THEN_DECLINED,
    Member,
    bank,
    change_plan,
    charges,
    go_to,
    live_until,
    saved_cards,
    subjects,
    taken,
)
from tests.support.stripe_side import CAPTURE, UK, US
from tests.support.world import HOUR

DECLINED = "requires_payment_method"


def test_the_billing_day_does_not_drift_after_february(world):
    world.set_clock(datetime(2030, 1, 31, 9, tzinfo=UTC))
    member, ends = Member(world), []
    for day in ("02-28", "03-31", "04-30"):
        go_to(world, day)
        ends.append(member.now["paid_until"])
    assert ends == ["2030-03-31T08:00:00Z", "2030-04-30T08:00:00Z", "2030-05-31T08:00:00Z"]
    assert (taken(world), len(world.stripe.calls(CAPTURE))) == ([3200] * 4, 4)
    assert subjects(world, 1) == ["Your membership is renewed"] * 3
    assert world.audit(stripe=True) == []


def test_one_renewal_extends_once_however_often_stripe_tells_of_it(world):
    member = Member(world)
    go_to(world, "02-15")
    for event in world.stripe.courier.events * 2:
        world.stripe.courier.deliver(event, under_new_id=True)
    world.wait(HOUR)
    assert (member.standing, len(world.mail.messages)) == (("active", "2030-03-15"), 2)


def test_every_renewal_meets_the_card_check_at_the_price_of_joining(world):
    world.turn_parity_on()
    change_plan(world, "club", regional=True)
    member = Member(world, card=number_for("BR"), country="BR")
    price = member.order["total"]
    world.turn_parity_on(enabled=False)
    change_plan(world, "club", price=50, on_sale=False)
    go_to(world, "02-15")
    bank(world, country="US")
    go_to(world, "03-15")
    world.wait(60)
    assert price < 3200
    assert (taken(world), charges(world)[-1]) == ([price] * 2, ("03-15", "canceled"))
    assert (member.standing[0], saved_cards(world)) == ("past_due", [])
    assert subjects(world, 2) == ["Your membership needs a payment"]
    assert "Yours was issued in the United States" in text_of(world.mail.messages[-1])


def test_a_decline_is_tried_again_over_a_week_with_access_kept_and_then_it_ends(world):
    member = Member(world, card=SAVED_THEN_DECLINED)
    go_to(world, "02-15")
    assert "Renew your membership" in world.visitor().get(link_in(world.mail.messages[-1])).text
    live_until(world, "02-21")
    assert (member.standing, member.products) == (("past_due", "2030-02-15"), ["club"])
    live_until(world, "02-24")
    assert charges(world)[1:] == [(f"02-{day}", DECLINED) for day in (15, 16, 18, 21)]
    assert (member.standing[0], member.products, saved_cards(world)) == ("ended", [], [])
    assert subjects(world, 1) == [
        "Your membership needs a payment",
        "Your membership is about to end",
        "Your membership has ended",
    ]


def test_a_retry_that_works_keeps_the_billing_day(world):
    member = Member(world)
    bank(world, unattended_decline="insufficient_funds")
    go_to(world, "02-15")
    bank(world, unattended_decline=None)
    live_until(world, "02-19")
    assert (member.standing, taken(world)) == (("active", "2030-03-15"), [3200] * 2)


@pytest.mark.parametrize("decline", ["stolen_card", "expired_card", "authentication_required"])
def test_a_final_decline_is_not_tried_again_and_the_link_saves_the_next_card(world, decline):
    member = Member(world)
    bank(world, unattended_decline=decline)
    go_to(world, "02-15")
    live_until(world, "02-19")
    assert charges(world)[1:] == [("02-15", DECLINED)]
    member.pay_link(US)
    go_to(world, "03-15")
    assert (member.standing, saved_cards(world)) == (("active", "2030-04-15"), ["4242"])


def test_a_card_that_asks_for_3d_secure_pays_by_link(world):
    member = Member(world, card=ASKS_AGAIN)
    go_to(world, "02-15")
    member.pay_link(ASKS_AGAIN)
    assert member.standing == ("active", "2030-03-15")


@pytest.mark.parametrize("first", ["retry", "hand"])
def test_a_retry_and_a_payment_by_hand_are_not_both_charged(world, first):
    member = Member(world)
    bank(world, unattended_decline="insufficient_funds")
    go_to(world, "02-15")
    bank(world, unattended_decline=None)
    world.stripe.switches.approval_outlives_page = True
    world.skip(22 * HOUR)
    page = member.open_link()
    world.skip(2 * HOUR - 1)
    world.stripe.begin_approval(page)
    if first == "hand":
        world.stripe.approve(page)
        world.stripe.drop_events()
    world.wait(1)
    if first == "retry":
        world.stripe.approve(page)
    world.finish()
    assert (taken(world), member.standing) == ([3200] * 2, ("active", "2030-03-15"))
    assert world.audit(stripe=True) == []


def test_cancelling_takes_two_clicks_keeps_the_paid_period_and_is_never_billed_again(world):
    member, browser = Member(world), world.signed_in()
    asking = browser.get(browser.get("/account").html.select_one("a.cancel")["href"])
    assert "ends on Fri 15 February 2030" in browser.press(asking, "main form .primary").text
    go_to(world, "02-15", hour=10)
    assert (member.standing[0], member.products) == ("ending", ["club"])
    go_to(world, "02-15")
    go_to(world, "03-15")
    assert (member.standing[0], member.products) == ("ended", [])
    assert (taken(world), saved_cards(world)) == ([3200], [])


def test_a_link_that_is_paid_after_cancelling_is_released(world):
    member = Member(world, card=SAVED_THEN_DECLINED)
    go_to(world, "02-15")
    page = member.open_link()
    member.cancel()
    world.stripe.pay(page)
    world.finish()
    assert (member.standing[0], taken(world), saved_cards(world)) == ("ended", [3200], [])


def test_a_changed_plan_starts_with_the_next_period_and_the_old_one_is_not_billed_again(world):
    member = Member(world)
    assert "From 15 February 2030, your membership is Regular" in member.choose("Regular").text
    member.choose("Stay on")
    member.choose("Glaze library")
    assert member.products == ["club"]
    go_to(world, "02-15")
    go_to(world, "03-15")
    assert (member.products, taken(world)) == (["glaze-app", "library"], [3200, 12000])
    assert (member.now["product"], member.standing) == ("library", ("active", "2031-02-15"))


def test_changing_plan_while_past_due_replaces_the_link_and_does_not_lengthen_the_grace(world):
    member = Member(world, card=SAVED_THEN_DECLINED)
    go_to(world, "02-15")
    old_page = member.open_link()
    live_until(world, "02-19")
    member.choose("Regular")
    world.finish()
    assert world.stripe.session(old_page)["status"] == "expired"
    assert "Pay £60" in member.page.text
    live_until(world, "02-23")
    assert member.standing[0] == "ended"


def test_a_new_card_is_checked_again_and_pays_what_is_due(world):
    world.turn_parity_on()
    change_plan(world, "club", regional=True)
    member = Member(world, card=number_for("BR"), country="BR")
    bank(world, unattended_decline="insufficient_funds")
    go_to(world, "02-15")
    assert "issued in the United States" in member.new_card(US).text_of("#card-problem")
    world.finish()
    assert (saved_cards(world), member.standing[0]) == (["0000"], "past_due")
    assert "is saved" in member.new_card("4000 0007 6000 0002").text
    world.finish()
    assert (saved_cards(world), member.standing) == (["0002"], ("active", "2030-03-15"))


def test_a_member_can_leave_a_checked_price_for_the_one_that_takes_any_card(world):
    world.turn_parity_on()
    change_plan(world, "club", regional=True)
    member = Member(world, card=number_for("BR"), country="BR")
    member.choose("Clay club: £32 a month, with any card")
    member.new_card(US)
    go_to(world, "02-15")
    assert taken(world)[1:] == [3200]


@pytest.mark.parametrize("on_sale", [True, False])
def test_the_price_for_any_card_is_spoken_of_only_if_there_is_one(world, on_sale):
    world.turn_parity_on()
    change_plan(world, "club", regional=True)
    member = Member(world, card=number_for("BR"), country="BR")
    change_plan(world, "club", regional=True, on_sale=on_sale)
    bank(world, country="US")
    go_to(world, "02-15")
    member.pay_link(US)
    world.wait(HOUR)
    assert subjects(world)[-1] == "We could not accept your card"
    assert ("any card" in text_of(world.mail.messages[-1])) == on_sale


def test_a_member_whose_card_is_now_from_a_dearer_country_is_shown_the_way_on(world):
    world.turn_parity_on()
    change_plan(world, "club", regional=True)
    member = Member(world, card=number_for("BR"), country="BR")
    way_on = "Change to £32 a month, with any card"
    assert not member.page.all("#any-card")
    assert member.new_card(US).all("#any-card") == [way_on]
    world.finish()
    bank(world, country="US")
    go_to(world, "02-15")
    assert [way_on in text_of(each) for each in world.mail.messages[-2:]] == [True, True]
    browser = world.visitor()
    link = browser.get(member.page.html.select_one("#membership a.primary")["href"])
    assert link.all("#any-card") == [way_on]
    dialog = browser.get(world.stripe.pay(browser.press(link, "button[name=method]").location, US))
    member.choose("£32 a month, with any", browser, dialog.html.select_one("#keep-card")["href"])
    world.finish()
    member.pay_link(US)
    assert (taken(world)[1:], member.standing) == ([3200], ("active", "2030-03-15"))


@pytest.mark.parametrize("webhook", [True, False])
def test_a_new_card_counts_though_its_member_never_comes_back(world, webhook):
    member = Member(world, card=SAVED_THEN_DECLINED)
    world.stripe.pay(member.press("#change-card").location, UK)
    world.finish() if webhook else world.stripe.drop_events()
    assert ("Your new card is saved" in subjects(world)) == webhook
    go_to(world, "02-15")
    assert (taken(world), saved_cards(world)) == ([3200] * 2, ["0000"])


def test_a_new_price_is_announced_thirty_days_ahead_and_only_when_the_owner_says(world):
    member = Member(world)
    change_plan(world, "club", price=40, credits=1)
    go_to(world, "02-15")
    assert world.api.get("/customers?email=buyer@example.com").json["credits"] == 2
    owner = world.staff()
    asking = owner.get("/staff/members/prices/club")
    assert (
        "1 member: from £32 a month (2 seats a month in Evening drop-in) to £40 a month (1"
        in asking.text
    )
    owner.press(asking, "[name=agreed]")
    world.finish()
    assert "From 15 April 2030" in text_of(world.mail.messages[-1])
    assert not owner.get("/staff/members/prices/club").html.select("[name=agreed]")
    go_to(world, "03-15")
    go_to(world, "04-15")
    assert (taken(world), member.standing[0]) == ([3200, 3200, 3200, 4000], "active")


@pytest.mark.parametrize("heard", [True, False])
def test_a_dispute_stops_renewals_even_if_its_webhook_is_lost(world, heard):
    member = Member(world)
    world.stripe.dispute(member.order["page"])
    world.finish() if heard else world.stripe.drop_events()
    assert ("cannot be resumed" in member.page.text) == heard
    go_to(world, "02-15")
    assert (member.standing[0], len(charges(world))) == ("ended", 1)


def test_refunding_the_current_period_ends_the_membership(world):
    member = Member(world)
    world.stripe.refund_in_dashboard(member.order["page"])
    world.finish()
    go_to(world, "02-15")
    assert (member.standing[0], len(charges(world))) == ("ended", 1)


@pytest.mark.parametrize("is_the_present_one", [False, True])
def test_a_refund_says_that_the_app_has_ended_only_if_it_has(world, is_the_present_one):
    member = Member(world, "library")
    if not is_the_present_one:
        go_to(world, "01-15", year=2031)
    world.api.refund(member.order)
    world.finish()
    letter = next(it for it in world.mail.messages if it["Subject"].startswith("A refund"))
    ended = text_of(letter).partition("No longer valid:")[2]
    tags = world.visitor().get(member.order["url"]).all(".receipt .tag")
    assert ("glaze-app" not in member.products) == is_the_present_one
    assert ("Glaze library" in ended, "Glaze calculator" in ended) == (True, is_the_present_one)
    assert len(tags) == 1 + is_the_present_one


def test_a_customer_that_was_deleted_at_stripe_gets_a_link(world):
    member = Member(world)
    [customer] = world.stripe.account.all("customer")
    customers.delete(world.stripe.account, {}, customer["id"])
    go_to(world, "02-15")
    member.pay_link()
    go_to(world, "03-15")
    assert taken(world) == [3200] * 3
