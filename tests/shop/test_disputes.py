import pytest

from tests.support.clients import PACK, seats
from tests.support.mailbox import text_of
from tests.support.mischief import before_step, meanwhile
from tests.support.stripe_side import DISPUTED, REFUND, REFUND_FAILS
from tests.support.world import DAY, MINUTE, sample

CANCEL = "/staff/dates/wheel-march/cancel"


@pytest.fixture(autouse=True)
def books_agree(world):
    yield
    world.finish()
    assert world.audit(stripe=True) == []


def dispute(world, order, status=None, **how):
    world.stripe.dispute(order["page"], status, **how)
    world.finish()


def page_of(order):
    return f"/staff/orders/{order['id']}"


def notices(staff):
    return staff.get("/staff").text_of("#attention")


def test_a_dispute_goes_to_staff_blocks_refunds_and_if_lost_ends_access(world):
    order = world.buy(seats(), card=DISPUTED)
    world.wait(MINUTE)
    world.finish()
    assert (world.api.order(order)["passes"], world.concerns()) == (order["passes"], ["dispute"])
    assert "disputed" in world.api.refund(order).json["message"]
    dispute(world, order, "lost")
    assert (world.api.order(order)["passes"], world.api.seats()["free"]) == ([], 8)


@pytest.mark.parametrize("one_by_one", [True, False])
def test_a_second_dispute_lost_after_a_first_was_won_ends_access(world, one_by_one):
    order, staff = world.buy(seats()), world.staff()
    world.stripe.dispute(order["page"], "won")
    if one_by_one:
        world.finish()
    dispute(world, order, "lost", another=True)
    assert world.api.scan(order["passes"][0]) == "void"
    assert "A dispute of £45 was lost. What the order gave has ended." in notices(staff)
    at_stripe = [each["id"] for each in world.stripe.account.all("dispute")]
    assert world.sql("SELECT stripe_id, amount, status FROM disputes ORDER BY id") == [
        (at_stripe[0], 4500, "won"),
        (at_stripe[1], 4500, "lost"),
    ]
    assert staff.spreadsheet("/staff/orders?format=csv")[0]["Dispute"] == "won; lost"


def test_the_audit_finds_a_second_dispute_that_no_webhook_told_of(world):
    order = world.buy(seats())
    dispute(world, order, "won")
    world.stripe.dispute(order["page"], "lost", another=True)
    [found] = world.audit(stripe=True)
    assert found.endswith("of £45 that is lost at Stripe, but unknown here")


def test_an_inquiry_goes_to_staff_and_allows_the_refund_that_ends_it(world):
    order, staff = world.buy(seats()), world.staff()
    dispute(world, order, case_type="inquiry")
    assert "is asking about £45" in notices(staff)
    assert world.api.refund(order).status_code == 200
    world.finish()
    assert (world.stripe.refunds(), world.concerns()) == ([(4500, "succeeded")], [])


def test_an_inquiry_that_becomes_a_dispute_comes_back_to_staff_and_blocks_refunds(world):
    order, staff = world.buy(seats()), world.staff()
    dispute(world, order, case_type="inquiry")
    stale = staff.get(page_of(order))
    dispute(world, order, "needs_response")
    staff.press(stale, "form[action*='/disputes/'] button")
    assert (world.concerns(), world.api.refund(order).status_code) == (["dispute"], 422)


@pytest.mark.parametrize("before_the_sale", [True, False])
def test_a_blocked_pre_dispute_voids_nothing_and_blocks_nothing(world, before_the_sale):
    order = world.api.checkout(PACK)
    world.stripe.pay(url := order["checkout_url"])
    if not before_the_sale:
        world.finish()
    dispute(world, {"page": url}, case_type="block")
    assert (world.api.outcome(order), world.concerns()) == ("paid", [])
    world.api.refund(order)
    world.finish()
    assert world.stripe.refunds() == [(1500, "succeeded")]


def test_a_pre_dispute_that_the_network_paid_out_is_lost(world):
    dispute(world, order := world.buy(PACK), case_type="resolution")
    assert (world.api.outcome(order), world.concerns()) == ("refunded", ["dispute"])


def test_losing_a_part_asks_staff_which_seat_and_sends_no_money_for_it(world):
    order, staff = world.buy(seats(2)), world.staff()
    dispute(world, order, "lost", amount=4500)
    assert world.api.order(order)["passes"] == order["passes"]
    assert "£45 was lost in a dispute. Say which" in notices(staff)
    assert "£45" in staff.get("/staff").text_of("#takings")
    [(line,), _] = world.sql("SELECT id FROM lines ORDER BY id")
    preview = staff.get(f"{page_of(order)}/refund?line={line}")
    assert "Already gone back through Stripe −£45 To refund £0" in preview.text
    assert "No money is sent" in staff.press(preview, ".primary").text
    world.finish()
    assert (world.api.order(order)["passes"], world.concerns()) == (order["passes"][1:], [])
    assert world.stripe.calls(REFUND) == []


@pytest.mark.parametrize("stripe_allows", [True, False])
def test_after_losing_a_part_only_the_rest_goes_back(world, stripe_allows):
    world.stripe.switches.partial_loss_allows_refunds = stripe_allows
    order, staff = world.buy(seats(2)), world.staff()
    dispute(world, order, "lost", amount=2000)
    world.api.refund(order)
    world.finish()
    if stripe_allows:
        assert (world.stripe.refunds(), world.concerns()) == ([(7000, "succeeded")], [])
        return
    assert (world.stripe.calls(REFUND), world.concerns()) == ([], ["withheld refund"])
    assert "We owe you £70" in world.visitor().get(order["url"]).text
    assert "We owe you £70" in text_of(world.mail.messages[-1])
    assert staff.get("/staff").all("#takings section")[0] == "Today £70"
    staff.fill_in(page_of(order), "form[action*='/refunds/'] button")
    assert staff.get("/staff").all("#takings section")[0] == "Today £0"
    assert (world.concerns(), "We owe" in world.visitor().get(order["url"]).text) == ([], False)


@pytest.mark.parametrize("gone_by", ["dispute", "refund"])
def test_a_seat_whose_money_has_gone_back_at_stripe_earns_no_credit_too(world, gone_by):
    order, staff = world.buy(seats(2)), world.staff()
    if gone_by == "dispute":
        world.stripe.dispute(order["page"], "lost", amount=4500)
    else:
        world.stripe.refund_in_dashboard(order["page"], amount=4500)
    world.finish()
    preview = staff.get(f"{CANCEL}?credit=1")
    assert preview.text_of("[data-label=Gets]") == "1 credit"
    staff.press(preview, "main form .primary")
    world.finish()
    assert (world.credits(), world.stripe.takings()) == (1, 4500)


@pytest.mark.parametrize(("amount", "left"), [(100, 2), (4500, 1), (8999, 1), (9000, 0)])
@pytest.mark.parametrize("gone_by", ["dispute", "refund"])
def test_money_that_goes_back_at_stripe_later_ends_the_credits_that_it_covers(
    world, gone_by, amount, left
):
    order, staff = world.buy(seats(2)), world.staff()
    if gone_by == "dispute":
        dispute(world, order, amount=amount)
    staff.fill_in(f"{CANCEL}?credit=1")
    if gone_by == "dispute":
        dispute(world, order, "lost")
        assert ("They keep 1 credit" in notices(staff)) == (amount == 4500)
    else:
        world.stripe.refund_in_dashboard(order["page"], amount=amount)
        world.finish()
    assert world.credits() == left
    assert ("Say which credits it was for" in notices(staff)) == bool(amount % 4500)


def test_the_buyers_page_tells_of_a_refund_and_a_lost_dispute_together(world):
    order = world.buy(seats(2))
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    dispute(world, order, "lost", amount=4500)
    page = world.visitor().get(order["url"]).text
    assert ("£45 has been refunded" in page, "your bank took £45 back" in page) == (True, True)


def test_a_buyer_is_not_offered_a_refund_during_their_dispute(world):
    document = sample()
    document["shop"]["cancel_hours"] = 24
    world.load(document)
    dispute(world, order := world.buy(seats()))
    page = world.visitor().get(f"{order['url']}/passes/{order['passes'][0]}/change").text
    assert ("we refund" in page, "while your bank disputes" in page) == (False, True)


def test_parts_that_add_up_to_the_whole_end_access(world):
    order = world.buy(seats(3))
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    dispute(world, order, "lost", amount=4500)
    assert world.api.outcome(order) == "paid"
    dispute(world, order, "lost", amount=4500, another=True)
    assert (world.api.outcome(order), world.concerns()) == ("refunded", ["dispute"])


def test_staff_can_let_a_lost_part_go_and_keep_the_order_valid(world):
    order, staff = world.buy(seats(2)), world.staff()
    dispute(world, order, "lost", amount=100)
    staff.act(page_of(order), "/goodwill/100")
    assert (world.api.order(order)["passes"], world.concerns()) == (order["passes"], [])


@pytest.mark.parametrize(
    ("statuses", "amount", "outcome", "concerns"),
    [
        ([None, "won"], None, "paid", []),
        (["lost", "won"], 500, "paid", []),
        (["lost", "won"], None, "refunded", ["dispute"]),
        (["lost", "appeal_needs_response", "won"], None, "refunded", ["dispute"]),
        (["won", "appeal_needs_response", "lost"], None, "refunded", ["dispute"]),
    ],
)
def test_a_won_dispute_needs_staff_only_if_its_loss_had_ended_something(
    world, statuses, amount, outcome, concerns
):
    order = world.buy(PACK)
    for status in statuses:
        dispute(world, order, status, amount=amount)
    assert (world.api.outcome(order), world.concerns()) == (outcome, concerns)
    assert ("after all" in notices(world.staff())) == (bool(concerns) and statuses[-1] == "won")


def test_a_slow_reader_does_not_undo_newer_news_of_a_dispute(world):
    def win():
        world.stripe.dispute(order["page"], "won")
        world.stripe.deliver_events()

    for step in range(5):
        order = world.buy(PACK)
        world.stripe.dispute(order["page"])
        with before_step(world.app, step, meanwhile(win)) as overtaken:
            world.stripe.deliver_events()
        assert (bool(overtaken), world.concerns()) == (step < 4, [] if overtaken else ["dispute"])


def cancelled_under_dispute(world):
    order, staff = world.buy(seats()), world.staff()
    dispute(world, order)
    preview = staff.get(CANCEL)
    assert "£45 disputed: it waits for the dispute to end" in preview.text
    staff.press(preview, "main form .primary")
    world.finish()
    world.wait(DAY)
    [_, told] = world.mail.messages
    assert "If your bank does not return it, we will refund it" in text_of(told)
    assert "We owe you £45" in world.visitor().get(order["url"]).text
    assert (world.stripe.calls(REFUND), world.api.order(order)["refunded"]) == ([], 0)
    return order, staff


def test_a_cancelled_dates_refund_waits_for_a_dispute_and_goes_out_if_that_is_won(world):
    order, staff = cancelled_under_dispute(world)
    dispute(world, order, "won")
    assert (world.stripe.refunds(), world.concerns()) == ([(4500, "succeeded")], [])
    assert world.mail.news[2:] == [f"A refund of £45 (order {order['id']})"]
    assert "after all" not in notices(staff)


def test_a_cancelled_dates_refund_is_not_sent_if_the_dispute_returns_the_money(world):
    order, _ = cancelled_under_dispute(world)
    dispute(world, order, "lost")
    assert (world.stripe.calls(REFUND), world.concerns()) == ([], ["dispute"])
    page = world.visitor().get(order["url"]).text
    assert ("We owe" in page, "your bank took £45 back" in page) == (False, True)


@pytest.mark.parametrize("heard_in_time", [True, False])
def test_a_refund_that_crosses_with_a_dispute_waits_and_is_not_called_failed(world, heard_in_time):
    order = world.buy(seats())
    world.api.refund(order)
    world.stripe.dispute(order["page"])
    world.stripe.deliver_events() if heard_in_time else world.stripe.drop_events()
    for _ in range(2):
        world.wait(MINUTE)
    held_up = f"A refund to you is held up (order {order['id']})"
    assert (world.concerns(), world.mail.news[1:]) == (["dispute"], [held_up])
    dispute(world, order, "won")
    assert world.stripe.refunds() == [(4500, "succeeded")]


def test_a_lost_dispute_settles_a_refund_that_had_failed(world):
    order = world.buy(seats(), card=REFUND_FAILS)
    world.api.refund(order)
    world.work()
    world.wait(MINUTE)
    world.finish()
    dispute(world, order, "lost")
    assert world.concerns() == ["dispute"]


@pytest.mark.parametrize(("status", "refunds"), [("won", [(1500, "succeeded")]), ("lost", [])])
def test_a_payment_disputed_before_its_sale_goes_back_one_way_or_the_other(world, status, refunds):
    order = world.api.checkout(PACK)
    world.stripe.pay(url := order["checkout_url"])
    dispute(world, {"page": url})
    assert world.api.outcome(order) == "cancelled: payment_failed"
    assert "We owe you £15" in text_of(world.mail.messages[0])
    dispute(world, {"page": url}, status)
    assert (world.stripe.refunds(), world.stripe.takings()) == (refunds, 0)
