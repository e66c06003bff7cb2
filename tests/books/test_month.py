"""A month's figures, its payouts and its download."""

import pytest
from pydantic import SecretStr

from sandbox import balance
from tests.support import books
from tests.support.books import (
    FEBRUARY,
    JANUARY,
    balances_in,
    download,
    fetch,
    go_to,
    keep_the_books,
    month_page,
    report,
    rows_of,
    set_product,
    set_rate,
    tables_of,
    totals,
)
from tests.support.clients import PACK, seats
from tests.support.pdfs import text_of
from tests.support.price_list import gift_card
from tests.support.stripe_side import INDIA, REFUND_FAILS, US
from tests.support.world import DAY, MINUTE


def test_the_month_has_sales_fees_and_payouts_and_agrees_with_stripe(world, owner):
    order = world.buy(seats(2))
    world.buy(PACK, country="IN", card=INDIA)
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    assert (
        month_page(owner).text_of("#verdict")
        == "January 2030 has not been compared with Stripe yet."
    )
    world.skip(4 * DAY)
    go_to(world, 2030, 2, 1)
    fetch(world)
    page = month_page(owner)
    tables = tables_of(page)
    assert tables["By product, in GBP"]["Wheel throwing taster"] == [
        "£90.00",
        "£45.00",
        "£7.50",
        "£37.50",
        "£0.00",
    ]
    assert tables["By buyer’s country and rate, in INR"]["India, 20%"][:3] == [
        "₹630.00",
        "₹0.00",
        "₹105.00",
    ]
    # 1.5% and 20p at home. From abroad it is 3.25% and 20p, with 2% for conversion.
    assert tables["Settled by Stripe, in GBP"] == {
        "Payments in GBP": ["£90.00", "£90.00", "£1.55", "£88.45"],
        "Payments in INR": ["₹630.00", "£5.68", "£0.50", "£5.18"],
        "Refunds in GBP": ["-£45.00", "-£45.00", "£0.00", "-£45.00"],
        "Total": ["", "£50.68", "£2.05", "£48.63"],
        "Paid out to the bank": ["", "-£48.63", "£0.00", "-£48.63"],
        "Change in Stripe’s balance": ["", "£2.05", "£2.05", "£0.00"],
    }
    assert page.text_of("#verdict") == "January 2030 agrees with Stripe."
    payout = owner.get(page.html.select_one("#payouts a")["href"])
    assert (payout.text_of("h1"), payout.all("tbody .id").count(order["id"])) == (
        "Payout of £48.63",
        2,
    )
    assert report(world) == {
        "compared_until": "2030-02-01T02:00:00Z",
        "currencies": {
            "GBP": {"sales": 9000, "refunds": 4500, "tax": 750, "net": 4500},
            "INR": {"sales": 63000, "refunds": 0, "tax": 10500, "net": 63000},
        },
        "lost_disputes": {},
        "gift_cards_sold": {},
        "agrees_with_stripe": True,
        "differences": [],
    }


def test_a_month_begins_at_the_shops_midnight_whatever_its_zone_becomes(world):
    set_rate(world, timezone="America/New_York")
    go_to(world, 2030, 2, 1, 4, 59, 59)
    world.buy(PACK)
    world.skip(1)
    world.buy(seats())
    keep_the_books(world)
    assert (totals(world, JANUARY)[0], totals(world, FEBRUARY)[0]) == (1500, 4500)
    set_rate(world, timezone="Asia/Tokyo")
    assert (totals(world, JANUARY)[0], totals(world, FEBRUARY)[0]) == (1500, 4500)


def test_later_events_fall_in_their_own_month(world, owner):
    code, card_order = gift_card(world)
    refunded, disputed = world.buy(seats()), world.buy(PACK)
    world.buy({"product": "first-visit"}, email="new@example.com")
    owed = world.buy(seats(), card=REFUND_FAILS)
    world.api.refund(owed)
    world.finish()
    world.skip(MINUTE)
    world.finish()
    world.skip(4 * DAY)
    go_to(world, 2030, 2, 1, 3)
    keep_the_books(world)
    fetch(world)
    january = tables_of(month_page(owner)), download(owner)["journal.csv"]
    assert january[0]["Owed at the month’s end"] == {"GBP": ["£50.00", "2", "£25.00", "£45.00"]}

    world.api.refund(refunded)
    world.stripe.dispute(disputed["page"], "lost")
    world.api.checkout({"product": "verbal-pack"}, gift_card=code)
    world.api.refund(card_order)
    owner.act(f"/staff/orders/{owed['id']}", "/by-hand")
    world.finish()
    set_rate(world, 5, timezone="Asia/Tokyo")
    set_product(world, "numerical-pack", name="Wheel throwing taster")
    go_to(world, 2030, 3, 1)
    fetch(world)
    later = tables_of(month_page(owner))
    del later["Payouts"], january[0]["Payouts"]  # which have arrived since
    assert (later, download(owner)["journal.csv"]) == january
    february = report(world, FEBRUARY)
    assert totals(world, FEBRUARY) == (1000, 9000, 167 - 1500, -8000)
    assert (february["lost_disputes"], february["gift_cards_sold"]) == (
        {"GBP": 1500},
        {"GBP": -4000},
    )
    assert tables_of(month_page(owner, FEBRUARY))["Owed at the month’s end"]["GBP"] == [
        "£0.00",
        "0",
        "£0.00",
        "£0.00",
    ]
    set_rate(world)
    books.check_every_month(world)


def test_what_was_owed_is_right_even_if_the_worker_was_stopped_at_midnight(world, owner):
    code, _ = gift_card(world)
    go_to(world, 2030, 1, 31, 23, 55)
    unpaid = world.api.checkout(seats(2), gift_card=code)
    go_to(world, 2030, 2, 1, 0, 1)
    world.stripe.pay(unpaid["checkout_url"])
    world.finish()
    assert tables_of(month_page(owner))["Owed at the month’s end"]["GBP"][0] == "£50.00"
    assert tables_of(month_page(owner, FEBRUARY))["Owed now"]["GBP"][0] == "£0.00"


def test_a_payment_that_was_sent_back_is_no_sale(world, owner):
    order = world.api.checkout(PACK, country="IN")
    world.stripe.pay(order["checkout_url"], US)
    world.stripe.capture_in_dashboard(order["checkout_url"])
    world.finish()
    tables = tables_of(month_page(owner))
    assert (report(world)["currencies"], tables["Payments that were sent back"]) == (
        {},
        {"INR": ["₹630.00", "₹630.00"]},
    )
    books.check_every_month(world)


def test_a_payout_by_hand_cannot_be_opened_and_one_that_fails_comes_back(world, owner):
    world.stripe.switches.automatic_payouts = False
    world.buy(PACK)
    world.skip(4 * DAY)
    payout = balance.pay_out(world.stripe.account)
    fetch(world)
    balance.fail_payout(world.stripe.account, payout)
    fetch(world)
    tables = tables_of(month_page(owner))
    assert tables["Payouts"][payout["id"]][2:] == ["failed", "£14.58"]
    assert tables["Settled by Stripe, in GBP"]["Paid out to the bank"][-1] == "£0.00"
    assert "only if it was automatic" in owner.get(f"/staff/books/payouts/{payout['id']}").text


def test_the_download_has_the_summary_a_journal_that_balances_and_the_pdfs(world, owner):
    set_product(world, "numerical-pack", name="=HYPERLINK(1)")
    code, _ = gift_card(world)
    order = world.buy(seats(2), gift_card=code)
    world.buy(PACK, country="IN", card=INDIA)
    world.api.refund(order, passes=order["passes"][:1])
    owner.fill_in("/staff/gift-cards/new", value="20", name="Prize")
    world.finish()
    world.skip(4 * DAY)
    fetch(world)
    month_page(owner)
    files = download(owner)
    numbers = ["TEST-R-000001", "TEST-R-000002", "TEST-R-000003", "TEST-C-000001", "R-000001"]
    assert list(files) == [
        "summary.pdf",
        "summary.csv",
        "journal.csv",
        "payouts.csv",
        *(f"documents/{it}.pdf" for it in numbers),
    ]
    assert files["documents/TEST-C-000001.pdf"] == books.pdf_of(world, order, "C-000001")
    journal = rows_of(files["journal.csv"])
    assert balances_in(journal, by="Entry") == {}
    assert balances_in(journal) == {
        ("Bank", "GBP"): "93.43",
        ("Stripe fees", "GBP"): "2.25",
        ("Sales", "GBP"): "-75.00",
        ("Refunds", "GBP"): "37.50",
        ("Tax owed", "GBP"): "-7.50",
        ("Gift cards owed", "GBP"): "-65.00",
        ("Gift cards given or voided", "GBP"): "20.00",
        ("Currency conversion", "GBP"): "-5.68",
        ("Currency conversion", "INR"): "630.00",
        ("Sales", "INR"): "-525.00",
        ("Tax owed", "INR"): "-105.00",
    }
    assert {row["Product"] for row in journal if row["Currency"] == "INR"} == {"", "'=HYPERLINK(1)"}
    summary = files["summary.csv"].decode()
    assert "\nWheel throwing taster,90.00,45.00,7.50,37.50,0.00" in summary
    assert ("\n'=HYPERLINK(1)," in summary, ",-93.43" in summary) == (True, True)
    assert "agrees with Stripe" in text_of(files["summary.pdf"])


def test_with_a_live_key_test_orders_are_in_no_month(world):
    gift_card(world)
    world.buy(PACK)
    world.staff().fill_in("/staff/orders/new?item=date:wheel-march", name="Ann", payment="cash")
    fetch(world)
    world.configure(stripe_secret_key=SecretStr("sk_live_x"))
    found = report(world)
    assert (
        found["currencies"]["GBP"]["sales"],
        found["gift_cards_sold"],
        found["agrees_with_stripe"],
    ) == (4500, {}, None)


@pytest.mark.parametrize("name", ["2030-13", "2030-1", "0000-01", "9999-12", "january"])
def test_what_is_no_month_is_not_found(world, owner, name):
    assert (
        world.api.get(f"/reports/months/{name}").status_code,
        owner.get(f"/staff/books/{name}").status,
    ) == (404, 404)


def test_a_month_with_nothing_in_it_is_empty(world, owner):
    assert report(world, "2029-06")["currencies"] == {}
    assert list(download(owner, "2029-06")) == ["summary.pdf", "summary.csv", "journal.csv"]


def test_a_payouts_rows_can_be_filtered_by_day_and_searched(world, owner):
    world.stripe.switches.automatic_payouts = False
    first = world.buy(PACK)
    world.skip(DAY)
    second = world.buy(seats())
    world.skip(4 * DAY)
    payout = balance.pay_out(world.stripe.account, automatic=True)
    fetch(world)
    month_page(owner)
    url = f"/staff/books/payouts/{payout['id']}"
    assert owner.get(f"{url}?from=2030-01-16").all("tbody .id") == [second["id"]]
    assert owner.get(f"{url}?q={first['id']}").all("tbody .id") == [first["id"]]
    exported = owner.spreadsheet(f"{url}?format=csv&to=2030-01-15")
    assert [row["Order"] for row in exported] == [first["id"]]


def test_opening_a_month_takes_no_more_statements_for_more_orders(world, owner):
    counts = []
    for orders in (1, 6):
        for _ in range(orders):
            world.api.refund(world.buy(PACK))
        world.finish()
        fetch(world)
        month_page(owner)
        with world.statements() as seen:
            assert "agrees with Stripe" in month_page(owner).text_of("#verdict")
        counts.append(len(seen))
    assert counts[0] == counts[1]


def test_two_products_with_one_name_have_a_row_each(world):
    set_product(world, "verbal-pack", name="Numerical reasoning pack")
    world.buy(PACK, {"product": "verbal-pack"})
    rows = tables_of(month_page(world.staff()))["By product, in GBP"]
    assert {name: cells[0] for name, cells in rows.items()} == {
        "Numerical reasoning pack": "£15.00",
        "Numerical reasoning pack (2)": "£10.00",
        "Total": "£25.00",
    }
