import re

import pytest

from rules.errors import Invalid
from tests.support.clients import AGREE, seats
from tests.support.mailbox import text_of
from tests.support.members import (
    SAVED_THEN_DECLINED,
    Member,
    change_plan,
    charges,
    go_to,
    on,
    saved_cards,
    subjects,
    taken,
)
from tests.support.people import NEWS, page_of


def give(world, staff, payment, email="gift@example.com"):
    page = staff.fill_in(
        "/staff/orders/new?item=product:club", email=email, name="Gil", payment=payment
    )
    return world.api.get(f"/memberships?email={email}").json["memberships"][0] if email else page


def test_a_free_membership_renews_by_itself_until_it_is_cancelled(world):
    staff = world.staff()
    assert "needs an email address" in give(world, staff, "complimentary", "").text
    free = give(world, staff, "complimentary")
    go_to(world, "02-15")
    ended = world.api.post(f"/memberships/{free['id']}/cancel").json
    assert (ended["status"], ended["paid_until"][:10], charges(world)) == (
        "ending",
        "2030-03-15",
        [],
    )


def test_a_cash_membership_is_renewed_at_the_desk_once_for_each_time_that_staff_agree(world):
    staff = world.staff()
    url = f"/staff/members/{give(world, staff, 'cash')['id']}"
    go_to(world, "02-09")
    asking, other_tab = staff.get(f"{url}/by-hand"), staff.get(f"{url}/by-hand")
    assert "Take £32, for 15 February 2030 to 15 March 2030" in asking.text
    assert "It is paid until 15 March 2030" in staff.press(asking, AGREE).text
    assert "Nothing is done yet" in staff.press(other_tab, AGREE, agree=False).text
    go_to(world, "02-16")
    assert subjects(world, 1) == ["Your link to renew", "Your membership is renewed"]
    assert world.sql("SELECT kind, amount FROM payments ORDER BY id") == [("cash", 3200)] * 2


def test_a_pause_keeps_what_is_paid_for_charges_nothing_and_starts_again_on_its_day(world):
    member, staff = Member(world), world.staff()
    assert (
        "Choose a day after" in staff.fill_in(f"{member.staff_url}/pause", until="2030-02-01").text
    )
    staff.fill_in(f"{member.staff_url}/pause", until="2030-04-03")
    assert (member.standing[0], member.products) == ("paused", ["club"])
    assert not member.page.html.select("#resume")
    go_to(world, "03-20")
    assert (member.products, taken(world)) == ([], [3200])
    go_to(world, "04-03")
    assert (member.standing, member.products) == (("active", "2030-05-03"), ["club"])
    assert taken(world) == [3200] * 2


def test_a_pause_that_ends_within_the_paid_period_changes_nothing(world):
    member, staff = Member(world), world.staff()
    staff.fill_in(f"{member.staff_url}/pause")
    staff.fill_in(f"{member.staff_url}/resume", AGREE)
    go_to(world, "02-15")
    assert charges(world) == [("01-15", "succeeded"), ("02-15", "succeeded")]


@pytest.mark.parametrize(("refund", "back"), [("whole", 3200), ("unused", 2168), ("nothing", 0)])
def test_staff_end_a_membership_now_with_a_refund(world, refund, back):
    member = Member(world)
    go_to(world, "01-25")
    world.staff().fill_in(f"{member.staff_url}/end", refund=refund)
    world.finish()
    assert (member.standing[0], member.products) == ("ended", [])
    assert (world.stripe.takings(), subjects(world, 1)) == (
        3200 - back,
        ["Your membership has ended"],
    )
    assert ("We are refunding" in text_of(world.mail.messages[-1])) == bool(back)
    go_to(world, "02-15")
    assert len(charges(world)) == 1


def test_a_renewal_is_no_hold_and_cannot_be_cancelled_or_extended_as_one(world):
    member = Member(world, card=SAVED_THEN_DECLINED)
    go_to(world, "02-15")
    [renewal, _], staff = world.api.get("/orders").json["orders"], world.staff()
    page = staff.get(url := f"/staff/orders/{renewal['id']}")
    assert "Nothing is on hold" in staff.get("/staff/holds").text
    assert (page.html.select("[action$='/cancel']"), member.id in page.text) == ([], True)
    token = {"csrf_token": page.value("csrf_token")}
    for action in (
        f"{url}/cancel",
        f"/staff/holds/{renewal['id']}/extend",
        f"{renewal['url'].replace('/pay/', '/orders/')}/cancel",
    ):
        assert "pause the membership instead" in staff.request("POST", action, data=token).text
    assert world.api.outcome(renewal) == "pending"


def test_the_dashboard_counts_members_revenue_joiners_leavers_and_who_is_past_due(world):
    Member(world, email="ann@example.com", name="Änn")
    Member(world, card=SAVED_THEN_DECLINED, email="late@example.com")
    Member(world, "regular", email="gone@example.com").cancel()
    go_to(world, "02-16")
    Member(world, "library", email="year@example.com")
    staff = world.staff("staff")
    assert staff.get("/staff/members").all("#figures dd") == ["3", "£74", "1", "1", "1"]
    assert staff.get("/staff/members?view=past_due").all("tbody a") == ["late@example.com"]
    assert staff.get("/staff/members?q=ANN").all("tbody a") == ["Änn"]
    [row] = staff.spreadsheet("/staff/members?view=ended&format=csv")
    assert (row["Email"], row["Price"], row["Status"]) == ("gone@example.com", "60.00", "ended")
    assert staff.get("/staff/members/prices/club").status == 403


def test_the_dashboard_makes_and_edits_a_membership(world):
    owner = world.staff()
    owner.fill_in(
        "/staff/catalogue/products/new?kind=membership",
        name="Open studio",
        price="300",
        interval="year",
        classes=["drop-in"],
        contains=["glaze-app"],
    )
    assert (
        "Every year, until you cancel. Your own seat on any date of Evening drop-in, and Glaze"
        in world.visitor().get("/pricing").text_of("#open-studio")
    )
    edit = "/staff/catalogue/products/open-studio/edit"
    assert "Cannot change" in owner.fill_in(edit, interval="month").text
    owner.fill_in(edit, credits="20")
    assert "20 seats a year" in world.visitor().get("/pricing").text_of("#open-studio")


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"interval": None}, "interval: is required"),
        ({"classes": []}, "say which classes"),
        ({"contains": ["three-pack"]}, "three-pack is not a digital product"),
        ({"valid_days": 30}, "only a pack has this"),
    ],
)
def test_a_membership_that_makes_no_sense_is_refused(world, changes, problem):
    with pytest.raises(Invalid, match=problem):
        change_plan(world, "club", **changes)


def test_erasing_a_member_stops_renewals_and_leaves_no_trace_of_them_or_their_card(world):
    Member(
        world, card=SAVED_THEN_DECLINED, email="ann@example.com", name="Ann Lee", reference="u-7"
    )
    go_to(world, "02-15")
    world.api.checkout(seats(1, on("02-21")), email="ann@example.com", use_credits=True)
    world.finish()
    owner = world.staff()
    exported = owner.fill_in("/staff/privacy", email="ann@example.com").response.json
    assert [(it["status"], it["card"]) for it in exported["memberships"]] == [
        ("past_due", "Visa ending in 0341")
    ]
    owner.fill_in("/staff/privacy", "#erasing .primary", erase="ann@example.com")
    told = len(world.mail.messages)
    go_to(world, "02-17")
    assert (len(charges(world)), saved_cards(world), subjects(world, told)) == (2, [], [])
    assert world.api.seats(on("02-21"))["sold"] == 0
    assert not re.findall("ann@|Ann Lee|u-7|ending in", world.dump(but=["submissions"]))
    assert [each["email"] for each in world.stripe.account.all("customer")] == [None]
    assert world.concerns() == []


def test_a_merge_takes_the_membership_along_even_while_it_is_past_due(world):
    member = Member(world, card=SAVED_THEN_DECLINED, email="old@example.com")
    other = Member(world, email="new@example.com")
    go_to(world, "02-15")
    staff, merge = world.staff(), f"{page_of(world, 'new@example.com')}/merge"
    assert "would pay for Clay club twice" in staff.fill_in(merge, email="old@example.com").text
    other.cancel()
    person = staff.fill_in(merge, email="old@example.com")
    assert sorted(person.all("#memberships .tag")) == ["ending", "past due"]
    member.email = "new@example.com"
    member.pay_link()
    assert (member.standing[0], world.mail.messages[-1]["To"]) == ("active", "new@example.com")


def test_news_of_a_product_reaches_the_members_who_have_it_now(world):
    Member(world, "library", email="gone@example.com").cancel()
    Member(world, "library", email="stays@example.com")
    go_to(world, "01-16", year=2031)
    world.staff().fill_in(
        NEWS.replace("numerical-pack", "glaze-app"), subject="Two", message="Out."
    )
    world.finish()
    assert [it["To"] for it in world.mail.messages if it["Subject"] == "Two"] == [
        "stays@example.com"
    ]
