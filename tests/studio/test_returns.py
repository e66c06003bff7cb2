"""What goes back never exceeds what was paid, whichever way it goes, and in whichever sequence."""

from contextlib import suppress
from itertools import permutations

import pytest
import sqlalchemy as sa

from models import LedgerEntry
from models.database import db, transaction
from sandbox.errors import ApiError
from services import worker
from tests.support.clients import PACK
from tests.support.mailbox import text_of
from tests.support.mischief import before_step, meanwhile
from tests.support.stripe_side import REFUND_FAILS
from tests.support.studio import FIRST, drop_in, studio
from tests.support.world import DAY, MINUTE


@pytest.fixture
def staff(world):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    return world.staff()


def cancel_own(world, order, index):
    url = f"{order['url']}/passes/{order['passes'][index]}/change"
    world.visitor().fill_in(url, "[name=cancel]")


def page_of(order):
    return f"/staff/orders/{order['id']}"


def exported(staff):
    return staff.spreadsheet("/staff/orders?format=csv")[0]


def takings(staff):
    return staff.get("/staff").all("#takings section")


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize("steps", list(permutations(["stripe", 0, 1])), ids=str)
def test_half_refunded_at_stripe_and_both_seats_cancelled_gives_one_credit(
    world, staff, steps, heard
):
    order = world.buy(drop_in(2))
    for step in steps:
        if step == "stripe":
            world.stripe.refund_in_dashboard(order["page"], amount=2000)
        else:
            cancel_own(world, order, step)
        if heard:
            world.finish()
    world.finish()
    assert (world.stripe.takings(), world.credits(), world.concerns()) == (2000, 1, [])


@pytest.mark.parametrize("gone_by", ["refund", "dispute"])
def test_goodwill_counts_towards_what_goes_back_later(world, staff, gone_by):
    world.stripe.switches.partial_loss_allows_refunds = True
    order = world.buy(drop_in(2))
    if gone_by == "refund":
        world.stripe.refund_in_dashboard(order["page"], amount=500)
    else:
        world.stripe.dispute(order["page"], "lost", amount=500)
    world.finish()
    staff.act(page_of(order), "/goodwill/500")
    staff.fill_in(f"/staff/dates/{FIRST}/cancel?credit=1")
    world.finish()
    assert (world.stripe.takings(), world.credits(), world.concerns()) == (2000, 1, [])


def test_goodwill_for_a_loss_that_is_won_after_all_no_longer_counts(world, staff):
    order = world.buy(drop_in())
    world.stripe.dispute(order["page"], "lost", amount=500)
    world.finish()
    staff.act(page_of(order), "/goodwill/500")
    world.stripe.dispute(order["page"], "won")
    world.finish()
    assert (world.concerns(), world.api.refund(order).json["refunded"]) == ([], 2000)


def test_goodwill_is_not_given_for_an_amount_that_staff_have_not_seen(world, staff):
    order = world.buy(drop_in())
    for amount in (100, 1000):
        page = staff.get(page_of(order))
        world.stripe.refund_in_dashboard(order["page"], amount=amount)
        world.finish()
    assert "just changed" in staff.press(page, "form[action*=goodwill] button").text
    assert "£11 was refunded" in staff.get("/staff").text_of("#attention")


def test_part_of_a_credits_price_goes_to_staff_who_can_end_it_and_refund_the_rest(world, staff):
    order = world.buy(drop_in())
    cancel_own(world, order, 0)
    world.stripe.refund_in_dashboard(order["page"], amount=500)
    world.finish()
    assert world.api.refund(order, passes=order["passes"]).json["refunded"] == 500
    assert (world.credits(), world.concerns()) == (1, ["partial refund"])
    line = staff.get(page_of(order)).value("line")
    preview = staff.get(f"{page_of(order)}/refund?line={line}")
    assert "The credit for Evening drop-in" in preview.text
    staff.press(preview, "main .primary")
    world.finish()
    assert (world.stripe.takings(), world.credits(), world.concerns()) == (0, 0, [])


@pytest.mark.parametrize(("remedy", "refunds"), [("again", [(2000, "succeeded")]), ("waive", [])])
def test_staff_decide_on_what_a_dispute_ended_if_it_is_won_after_all(world, staff, remedy, refunds):
    order = world.buy(drop_in())
    for status in ("lost", "won"):
        world.stripe.dispute(order["page"], status)
        world.finish()
    assert ("We owe" in world.visitor().get(order["url"]).text, world.concerns()) == (
        False,
        ["dispute"],
    )
    page = staff.get(page_of(order))
    for each in (remedy, "again", "by-hand"):
        staff.press(page, f"form[action$={each}] button")
    world.finish()
    assert (world.stripe.refunds(), world.concerns()) == (refunds, [])
    assert takings(staff)[0] == ("Today £0" if refunds else "Today £20")


def test_a_won_dispute_leaves_goodwill_that_was_for_a_refund(world, staff):
    order = world.buy(drop_in(2))
    world.stripe.refund_in_dashboard(order["page"], amount=500)
    world.finish()
    staff.act(page_of(order), "/goodwill/500")
    world.stripe.dispute(order["page"], "lost", amount=2000)
    world.finish()
    world.api.refund(order, passes=order["passes"][:1])
    world.stripe.dispute(order["page"], "won")
    world.finish()
    assert "has left £20 with the shop" in staff.get("/staff").text_of("#attention")


def test_goodwill_counts_in_full_against_a_packs_unused_share(world, staff):
    pack = world.buy({"product": "three-pack"})
    world.api.checkout(drop_in(2), code=world.visitor().get(pack["url"]).text_of(".credit-code"))
    world.stripe.refund_in_dashboard(pack["page"], amount=1600)
    world.finish()
    staff.act(page_of(pack), "/goodwill/1600")
    assert world.api.refund(pack).json["refunded"] == 1600


def failed_refund(world):
    order = world.buy(drop_in(), card=REFUND_FAILS)
    world.api.refund(order)
    world.work()
    world.wait(MINUTE)
    world.finish()
    return order


def test_a_failed_refund_that_is_repaid_leaves_the_takings_and_has_a_credit_note(world, staff):
    order = failed_refund(world)
    assert takings(staff)[0] == "Today £20"
    page = staff.get(page_of(order))
    for _ in range(2):
        staff.press(page, "form[action$=by-hand] button")
    assert (takings(staff)[0], world.concerns()) == ("Today £0", [])
    buyers = world.visitor().get(order["url"])
    assert buyers.all("a[href*=receipts]:not([href$=pdf])")[1:] == [
        "Credit note TEST-C-000001 (cancelled)",
        "Cancellation TEST-X-000001",
        "Credit note TEST-C-000002",
    ]
    assert "£20 has been refunded by hand" in buyers.text
    assert (exported(staff)["Refunded"], exported(staff)["Owed to the buyer"]) == ("20.00", "0.00")
    assert world.sql("SELECT kind, amount FROM ledger ORDER BY id") == [
        ("sale", 2000),
        ("refund", -2000),
        ("failed_refund", 2000),
        ("repayment", -2000),
    ]


def test_a_failed_refund_is_not_repaid_while_a_dispute_may_yet_pay_it(world, staff):
    order = failed_refund(world)
    page = staff.get(page_of(order))
    world.stripe.dispute(order["page"])
    world.finish()
    refused = staff.press(page, "form[action$=by-hand] button")
    assert ("just changed" in refused.text, refused.all("form[action*='/refunds/']")) == (True, [])
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    assert takings(staff)[0] == "Today £0"


def test_staff_are_told_if_a_refund_at_stripe_follows_one_by_hand(world, staff):
    order = failed_refund(world)
    staff.act(page_of(order), "/by-hand")
    world.stripe.refund_in_dashboard(order["page"])
    world.finish()
    assert "£20 more back than they paid" in staff.get("/staff").text_of("#attention")
    staff.act(page_of(order), "/overpayment")
    assert world.concerns() == []


def test_a_second_try_in_stripes_dashboard_that_fails_too_is_no_second_debt(world, staff):
    order = world.buy(drop_in(2), card=REFUND_FAILS)
    world.api.refund(order, passes=order["passes"][:1])
    for _ in range(2):
        world.wait(MINUTE)
    world.finish()
    world.stripe.refund_in_dashboard(order["page"], amount=2000)
    world.wait(MINUTE)
    world.finish()
    assert (world.concerns(), exported(staff)["Owed to the buyer"]) == (["failed refund"], "20.00")


def test_a_refund_that_failed_in_stripes_dashboard_is_matched_and_then_sent_again(world, staff):
    order = world.buy(drop_in(2), card=REFUND_FAILS)
    world.stripe.refund_in_dashboard(order["page"], amount=500)
    world.finish()
    world.wait(MINUTE)
    world.finish()
    page = staff.get(page_of(order))
    assert ("meant to be refunded" in page.text, page.all("form[action*='/refunds/']")) == (
        True,
        [],
    )
    staff.act(page_of(order), "/goodwill/500")
    staff.act(page_of(order), "/again")
    world.work()
    assert world.stripe.refunds() == [(500, "failed"), (500, "succeeded")]


@pytest.mark.parametrize("step", range(6))
def test_a_larger_refund_at_stripe_that_crosses_with_ours_leaves_no_debt(world, staff, step):
    def refund_there():
        with suppress(ApiError):  # unless ours got there first
            world.stripe.refund_in_dashboard(order["page"], amount=3000)
        world.stripe.deliver_events()

    order = world.buy(drop_in(2))
    world.api.refund(order, passes=order["passes"][:1])
    with world.app.app_context(), before_step(world.app, step, meanwhile(refund_there)):
        worker.run_refund_jobs()
    world.finish()
    assert "failed refund" not in world.concerns()


def test_a_part_of_a_failed_refund_that_goes_back_at_stripe_is_no_longer_owed(world, staff):
    order = failed_refund(world)
    world.stripe.dispute(order["page"], "lost", amount=500)
    world.finish()
    assert "A refund of £15 failed" in staff.get("/staff").text_of("#attention")


def test_a_refund_counts_on_the_day_that_it_is_made(world, staff):
    order = world.buy(drop_in())
    world.wait(20 * DAY)
    world.api.refund(order)
    world.finish()
    assert takings(staff) == ["Today -£20", "Last 7 days -£20", "Last 30 days £0"]


def test_an_order_exchanged_for_credit_is_called_that(world, staff):
    order = world.buy(drop_in(2))
    for index in (0, 1):
        cancel_own(world, order, index)
    account = world.signed_in().get("/account")
    assert (account.text_of(".tag"), "refunded" in account.text) == ("exchanged for credit", False)
    assert staff.get("/staff/orders").text_of("tbody .tag") == "exchanged for credit"
    row = exported(staff)
    assert [row[name] for name in ("Reason", "Refunded", "Exchanged for credit")] == [
        "exchanged for credit",
        "0.00",
        "40.00",
    ]
    assert takings(staff)[0] == "Today £40"


def test_cash_for_a_cancelled_date_is_listed_as_owed_until_it_is_handed_back(world, staff):
    staff.fill_in("/staff/orders/new", item=f"date:{FIRST}", email="a@example.com", payment="cash")
    [order] = world.api.get("/orders").json["orders"]
    world.api.post(f"/dates/{FIRST}/cancel")
    assert "The buyer is owed £20. They paid in cash" in staff.get("/staff").text_of("#attention")
    assert "We owe you £20" in world.visitor().get(order["url"]).text
    assert staff.get("/staff/orders").text_of("tbody .tag") == "refund owed"
    assert (takings(staff)[0], exported(staff)["Refunded"]) == ("Today £20", "0.00")
    assert world.api.order(order)["refunded"] == 2000

    staff.fill_in(page_of(order), "form[action*='/refunds/'] button")
    assert (takings(staff)[0], exported(staff)["Refunded"]) == ("Today £0", "20.00")
    assert (world.concerns(), world.api.order(order)["refunded"]) == ([], 2000)
    assert "Credit note C-000001" in world.visitor().get(order["url"]).text


@pytest.mark.parametrize("change", [lambda row: setattr(row, "amount", 1), db.session.delete])
def test_the_ledger_cannot_be_rewritten(world, change):
    world.buy(drop_in())
    with world.app.app_context(), pytest.raises(RuntimeError, match="never changes"), transaction():
        change(db.session.scalar(sa.select(LedgerEntry)))


def test_the_audit_names_a_seat_that_got_both_money_and_a_credit(world, staff):
    cancel_own(world, world.buy(drop_in()), 0)
    world.sql("UPDATE lines SET refunded = amount")
    assert "gave both money and a credit" in str(world.audit())
    world.sql("UPDATE lines SET refunded = 0")


def test_a_buyer_is_told_when_something_ends_for_money_that_had_gone_back(world, staff):
    order = world.buy(drop_in(2))
    world.stripe.refund_in_dashboard(order["page"], amount=2000)
    world.finish()
    page = world.visitor().get(f"{order['url']}/passes/{order['passes'][0]}/change")
    assert "its price has gone back to you already" in page.text
    cancel_own(world, order, 0)
    world.work()
    assert world.mail.news[2:] == [f"No longer valid (order {order['id']})"]
    assert order["passes"][0] in text_of(world.mail.messages[-1])


def test_the_overview_takes_no_more_statements_for_more_of_these(world, staff):
    def statements():
        failed_refund(world)
        for amount in (None, 500):
            world.stripe.dispute(world.buy(PACK)["page"], "lost", amount=amount)
        world.finish()
        with world.statements() as run:
            staff.get("/staff")
        return len(run)

    assert statements() == statements()
