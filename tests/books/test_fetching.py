import pytest

from sandbox import balance, refunds
from services import worker
from tests.support.books import fetch, finish_fetching, go_to, keep_the_books, report, totals
from tests.support.clients import PACK, seats
from tests.support.mischief import before_step, crash
from tests.support.world import DAY, HOUR, MINUTE

LISTS = "GET /v1/(refunds|disputes|balance_transactions|payouts)$"
TRANSACTIONS = "/balance_transactions"


def a_day_passes(world):
    world.skip(DAY)
    keep_the_books(world)
    world.work()
    world.work()


def many_transactions(world, number):
    for _ in range(number):
        balance.enter(world.stripe.account, "topup", None, 100)


def copied(world):
    return world.sql("SELECT count(*), count(payout_id) FROM stripe_transactions")[0]


def test_refunds_and_disputes_whose_events_were_lost_are_picked_up_daily(world):
    refunded, disputed = world.buy(seats()), world.buy(PACK)
    world.stripe.courier.mode = "drop"
    world.stripe.refund_in_dashboard(refunded["page"])
    world.stripe.dispute(disputed["page"])
    a_day_passes(world)
    assert (world.api.outcome(refunded), world.concerns()) == ("refunded", ["dispute"])
    # Neither of these makes anything new in the lists.
    world.skip(10 * DAY)
    world.stripe.dispute(disputed["page"], "lost")
    refunds.fail(world.stripe.account, world.stripe.account.all("refund")[0])
    a_day_passes(world)
    assert (world.api.outcome(disputed), totals(world)[1]) == ("refunded", 0)
    assert world.audit(stripe=True) == []
    reads = len(world.stripe.calls("/checkout/sessions/"))
    a_day_passes(world)
    assert len(world.stripe.calls("/checkout/sessions/")) == reads


def test_a_quiet_day_costs_four_reads_and_a_shop_with_no_payment_none(world):
    a_day_passes(world)
    assert world.stripe.calls() == []
    world.buy(PACK)
    a_day_passes(world)
    for _ in range(23):
        world.skip(HOUR)
        keep_the_books(world)
        world.work()
    assert len(world.stripe.calls(LISTS)) == 4


def test_a_month_is_fetched_soon_after_it_ends(world):
    world.buy(PACK)
    go_to(world, 2030, 1, 31, 20)
    fetch(world)
    go_to(world, 2030, 2, 1, 1, 1)
    keep_the_books(world)
    finish_fetching(world)
    assert (
        world.staff().get("/staff/books/2030-01").text_of("#verdict")
        == "January 2030 agrees with Stripe."
    )


def test_it_reads_a_page_a_second_shows_its_progress_and_opens_a_long_payout(world, owner):
    many_transactions(world, 250)
    world.skip(4 * DAY)
    world.skip(2 * HOUR)
    owner = world.staff(email="second@shop.example")
    for _ in range(2):
        owner.act("/staff/books/2030-01", "/fetch")
    world.work()
    world.work()
    assert len(world.stripe.calls(TRANSACTIONS)) == 1
    assert "101 records read, and 1 payout to open" in owner.get(
        "/staff/books/2030-01/progress"
    ).text_of("#progress")
    assert report(world)["agrees_with_stripe"] is None
    finish_fetching(world)
    assert (copied(world), len(world.stripe.calls(TRANSACTIONS))) == ((251, 251), 6)
    assert owner.get("/staff/books/2030-01/progress").headers["HX-Refresh"] == "true"
    assert report(world)["agrees_with_stripe"]


@pytest.mark.parametrize("fault", [{"status": 429}, {"status": 500}, {"lose": True}])
def test_a_fetch_goes_on_from_the_page_at_which_stripe_failed(world, owner, fault):
    many_transactions(world, 250)
    owner.act("/staff/books/2030-01", "/fetch")
    world.work()
    world.stripe.fail(TRANSACTIONS, **fault)
    world.wait(1)
    assert "The rest waits" in owner.get("/staff/books/2030-01").text_of("#progress")
    world.stripe.mend()
    finish_fetching(world)
    assert (copied(world)[0], len(world.stripe.calls(TRANSACTIONS))) == (250, 4)


@pytest.mark.parametrize("step", range(1, 12, 2))
def test_a_fetch_outlives_a_crash(world, owner, step):
    many_transactions(world, 150)
    owner.act("/staff/books/2030-01", "/fetch")
    with world.app.app_context(), before_step(world.app, step, crash) as crashed:
        worker.run_fetches()
    world.skip(MINUTE)
    finish_fetching(world)
    assert (bool(crashed), copied(world)[0]) == (True, 150)


def test_a_key_that_may_not_read_the_balance_still_finds_lost_refunds_and_says_what_it_lacks(
    world, owner
):
    order = world.buy(PACK)
    world.stripe.switches.key_lacks = ["balance_read", "payout_read"]
    world.stripe.courier.mode = "drop"
    world.stripe.refund_in_dashboard(order["page"])
    a_day_passes(world)
    assert (world.api.outcome(order), report(world)["agrees_with_stripe"]) == ("refunded", None)
    owner = world.staff(email="second@shop.example")
    assert "read access to Balance" in owner.get("/staff").text_of("#attention")
    assert "read fees and payouts" in owner.get("/staff/books").text_of("#progress")
    world.stripe.switches.key_lacks = []
    owner.act("/staff/books/2030-01", "/fetch")
    world.work()
    assert report(world)["agrees_with_stripe"]


def test_the_daily_fetch_begins_afresh_after_stripe_has_failed_for_days(world):
    order = world.buy(PACK)
    world.stripe.fail(LISTS, status=500, times=1000)
    a_day_passes(world)
    world.sql("UPDATE jobs SET state = 'failed' WHERE kind = 'fetch_page'")
    world.stripe.mend()
    world.stripe.courier.mode = "drop"
    world.stripe.refund_in_dashboard(order["page"])
    a_day_passes(world)
    assert (world.api.outcome(order), world.concerns()) == ("refunded", [])
    assert world.staff().get("/staff/books").all("#explained") == []


def test_a_fetch_that_has_lost_its_jobs_can_be_begun_again(world, owner):
    owner.act("/staff/books/2030-01", "/fetch")
    world.sql("UPDATE jobs SET state = 'done'")
    fetch(world)
    assert report(world)["agrees_with_stripe"]


def test_a_payout_that_stripe_will_not_open_after_all_holds_up_no_other(world):
    for _ in range(2):
        many_transactions(world, 1)
        world.skip(4 * DAY)
    world.skip(2 * HOUR)
    world.staff().act("/staff/books/2030-01", "/fetch")
    world.work()
    world.stripe.account.all("payout")[-1]["reconciliation_status"] = "not_applicable"
    finish_fetching(world)
    assert world.sql("SELECT is_opened FROM payouts ORDER BY at") == [(True,), (False,)]


def test_without_its_payouts_a_month_is_not_said_to_agree(world, owner):
    world.buy(PACK)
    world.stripe.switches.key_lacks = ["payout_read"]
    owner.act("/staff/books/2030-01", "/fetch")
    world.work()
    assert report(world)["agrees_with_stripe"] is None
