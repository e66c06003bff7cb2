"""Whether a month agrees with Stripe: what is a difference, and what is only explained."""

from sandbox import balance, charges, intents
from tests.support import books
from tests.support.books import (
    FEBRUARY,
    JANUARY,
    download,
    fetch,
    go_to,
    month_page,
    report,
    tables_of,
    totals,
)
from tests.support.clients import PACK, seats
from tests.support.pdfs import text_of
from tests.support.world import DAY


def sold_elsewhere(world, amount, **metadata):
    given = {"amount": amount, "currency": "gbp", "payment_method": "pm_card_gb", "confirm": True}
    given |= {
        "capture_method": "manual",
        "allowed_payment_method_types": ["card"],
        "metadata": metadata,
    }
    return intents.capture(
        world.stripe.account, charges.pay_without_a_page(world.stripe.account, given)
    )


def test_a_dispute_that_stripe_dates_earlier_is_explained_and_is_no_difference(world, owner):
    order = world.buy(PACK)
    world.stripe.dispute(order["page"])
    world.finish()
    fetch(world)
    assert "Stripe holds the money while the dispute is open" in month_page(owner).text_of(
        "#explained"
    )
    go_to(world, 2030, 2, 10)
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    fetch(world)
    for month in (JANUARY, FEBRUARY):
        assert report(world, month)["agrees_with_stripe"]
        assert "The rest is in another month" in month_page(owner, month).text_of("#explained")
    assert tables_of(month_page(owner))["Settled by Stripe, in GBP"]["Disputes in GBP"][1:] == [
        "-£15.00",
        "£20.00",
        "-£35.00",
    ]


def test_a_debit_on_its_way_is_explained_and_one_that_bounces_leaves_nothing(world, owner):
    order = world.api.checkout(PACK, country="DE")
    world.stripe.pay(order["checkout_url"], method="sepa_debit")
    world.finish()
    fetch(world)
    assert "still on its way" in month_page(owner).text_of("#explained")
    world.stripe.finish_debit(order["checkout_url"], succeeds=False)
    world.finish()
    assert (report(world)["agrees_with_stripe"], report(world)["differences"]) == (None, [])
    fetch(world)
    assert (report(world)["agrees_with_stripe"], month_page(owner).all("#explained")) == (True, [])


def test_a_debit_agrees_too_if_stripe_books_it_only_when_it_has_come(world):
    world.stripe.switches.debit_is_booked_at_once = False
    order = world.api.checkout(PACK, country="DE")
    world.stripe.pay(order["checkout_url"], method="sepa_debit")
    world.finish()
    books.check_every_month(world)
    world.stripe.finish_debit(order["checkout_url"], succeeds=True)
    world.finish()
    books.check_every_month(world)
    assert totals(world, currency="EUR") == (1800, 0, 300, 1800)


def test_each_difference_is_named(world, owner):
    wrong, missing = world.buy(PACK), world.buy(seats())
    account = world.stripe.account
    first, second = account.all("balance_transaction")
    first["amount"] -= 1
    del account.objects[second["id"]]
    [(shop_id,)] = world.sql("SELECT public_id FROM shop")
    lost = sold_elsewhere(world, 700, holdfirst_shop=shop_id, holdfirst_order="LOST1-ORDER")
    world.skip(4 * DAY)
    fetch(world)
    page, [payout] = month_page(owner), account.all("payout")
    assert page.text_of("#verdict").startswith(
        "January 2030 has 4 differences from Stripe, up to 19 Jan"
    )
    paid_by = [world.stripe.intent(each["page"])["id"] for each in (wrong, missing)]
    assert set(report(world)["differences"]) == {
        f"Payout {payout['id']} is of £65.40, but Stripe lists £21.27 in it.",
        f"The payment of order {wrong['id']}: £15 here, and £14.99 at Stripe ({paid_by[0]}).",
        f"The payment of order {missing['id']}: £45 here, and £0 at Stripe ({paid_by[1]}).",
        f"The payment of order LOST1-ORDER: £0 here, and £7 at Stripe ({lost['id']}). The shop "
        "has no record of this payment.",
    }
    assert len(page.all("#differences li")) == 4
    assert "LOST1-ORDER" in text_of(download(owner)["summary.pdf"])


def test_others_payments_and_stripes_own_fees_are_shown_apart_and_are_no_difference(world, owner):
    world.buy(PACK)
    sold_elsewhere(world, 10000, holdfirst_shop="another", holdfirst_order="THEIRS")
    balance.enter(world.stripe.account, "stripe_fee", None, -50)
    fetch(world)
    settled = tables_of(month_page(owner))["Settled by Stripe, in GBP"]
    assert settled["Other activity on the account"] == ["", "£100.00", "£1.70", "£98.30"]
    assert settled["Stripe’s other fees"] == ["", "£0.00", "£0.50", "-£0.50"]
    books.check_every_month(world)


def test_a_later_refund_does_not_hide_a_payment_that_stripe_lacks(world):
    order = world.buy(seats(2))
    del world.stripe.account.objects[world.stripe.account.all("balance_transaction")[0]["id"]]
    go_to(world, 2030, 2, 10)
    fetch(world)
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    assert report(world)["agrees_with_stripe"] is False


def test_a_month_agrees_only_as_far_as_it_has_been_fetched(world, owner):
    world.buy(PACK)
    fetch(world)
    assert report(world, "2029-11")["agrees_with_stripe"] is None
    owner.act("/staff/books/2029-11", "/fetch")
    books.finish_fetching(world)
    assert report(world, "2029-11")["agrees_with_stripe"] is True
    go_to(world, 2030, 3, 1)
    assert report(world)["agrees_with_stripe"] is None
    assert "agrees with Stripe, up to 15 Jan 2030" in month_page(owner).text_of("#verdict")


def test_a_fee_for_one_of_our_payments_is_a_fee(world):
    order = world.buy(PACK)
    charge = world.stripe.account.objects[world.stripe.intent(order["page"])["latest_charge"]]
    balance.enter(world.stripe.account, "stripe_fee", charge, -8)
    books.check_every_month(world)


def test_a_refund_that_stripe_has_yet_to_send_is_explained(world, owner):
    world.api.refund(world.buy(PACK, country="IN", method="upi"))
    world.finish()
    del world.stripe.account.objects[world.stripe.account.all("refund")[0]["balance_transaction"]]
    fetch(world)
    assert "has yet to send" in month_page(owner).text_of("#explained")
