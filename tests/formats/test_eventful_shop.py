"""A shop of the first release in which money had gone back in every way."""

import pytest

from tests.support import books
from tests.support.databases import DATABASES
from tests.support.old_shops import nothing_is_lost
from tests.support.pdfs import text_of
from tests.support.studio import COURSE, FIRST, SECOND, drop_in
from tests.support.world import MINUTE


@pytest.fixture(params=DATABASES)
def shop(open_old_shop, request):
    with open_old_shop(f"eventful-{request.param}") as opened:
        opened.owner = opened.visitor()
        opened.owner.client.set_cookie("holdfirst", opened.known["owner_cookie"])
        yield opened
        opened.wait(MINUTE)
        opened.finish()
        assert opened.audit(stripe=True) == []


def test_its_money_is_in_the_ledger_and_what_was_left_open_is_still_listed(shop):
    nothing_is_lost(shop)
    by_hand = {"repaid": 1500, "owed too much": 500}
    for name, order in shop.orders.items():
        repaid = {"refunded": by_hand[name]} if name in by_hand else {}
        assert (order | repaid).items() <= shop.api.order(order).items(), name
    [(entered,)] = shop.sql("SELECT sum(amount) FROM ledger")
    cash = 2000
    assert entered == shop.stripe.takings() + cash - sum(by_hand.values())
    assert shop.sql("SELECT kind FROM ledger WHERE NOT of_sale ORDER BY id") == [
        ("refused_payment",),
        ("refund",),
    ]
    assert sorted(shop.concerns()) == [
        "dispute",  # that was lost
        "dispute",  # that was lost, and then won
        "failed refund",
        "failed refund",  # that had been sent again
        "failed refund",  # less what had been repaid by hand
        "partial refund",
    ]
    assert "We still owe you £10" in shop.visitor().get(shop.orders["owed too much"]["url"]).text
    # Neither goodwill nor an unmatched refund is sent a second time.
    for name in ("goodwill", "unmatched"):
        assert shop.api.refund(shop.orders[name]).json["refunded"] == 9000


def test_its_credits_can_be_spent_and_given_back_as_before(shop):
    def covered(name):
        body = {"items": [drop_in(4)], "code": shop.known["codes"][name]}
        quote = shop.api.post("/quotes", body).json
        return sum(not line["amount"] for line in quote.get("lines", []))

    names = "pack", "pack refunded", "pack lost", "exchanged"
    assert [covered(name) for name in names] == [1, 0, 0, 1]
    shop.visitor().act(shop.orders["in checkout"]["url"], "/cancel")
    shop.api.refund(shop.orders["on pack refunded"])
    assert [covered(name) for name in names] == [2, 1, 0, 1]
    assert shop.api.refund(shop.orders["pack"]).json["refunded"] == 3200
    shop.buy({"product": "three-pack"})
    assert shop.credits() == 12


def test_its_classes_keep_their_history(shop):
    ids = {name: order["id"] for name, order in shop.orders.items()}
    assert ids["course"] in shop.owner.get(f"/staff/dates/{COURSE[0]}/roster").text_of(
        "#had-booked"
    )
    assert "not accepted" not in shop.owner.get(f"/staff/dates/{COURSE[1]}/roster").text
    assert "course, from Thu 28 March" in shop.visitor().get(shop.orders["course"]["url"]).text
    assert shop.api.scan(shop.orders["moved"]["passes"][0], SECOND) == "already_in"
    walk_ins = (f"/door/{FIRST}/walk-in/{ids[name]}" for name in ("walk-in", "in checkout"))
    assert [shop.owner.get(url).status for url in walk_ins] == [200, 404]
    back = shop.visitor().get(f"/checkout/card-check?session_id={shop.known['strangers_session']}")
    assert back.url == "/account"
    assert shop.sql("SELECT email FROM customers ORDER BY id") == [
        ("buyer@example.com",),
        ("real@example.com",),
    ]


@pytest.mark.parametrize("database", DATABASES)
def test_its_second_tries_are_joined_and_a_stranded_waitlist_is_gathered(open_old_shop, database):
    waiting = [
        (7, "ann", "waiting"),
        (9, "bo", "left"),
        (8, "ann", "waiting"),
        (8, "bo", "waiting"),
    ]
    planted = [
        "UPDATE orders SET browser = 'hers' WHERE id IN (9, 10, 13)",
        "UPDATE orders SET reason = 'replaced' WHERE id = 9",
        "UPDATE orders SET request_key = "
        "(SELECT 'offer:' || public_id || ':20300117' FROM orders WHERE id = 9) WHERE id = 21",
        *(
            "INSERT INTO waitlist (date_id, email, seats, state, created_at) "
            f"VALUES ({date}, '{name}', 1, '{state}', '2030-01-17 10:00:00')"
            for date, name, state in waiting
        ),
    ]
    with open_old_shop(f"eventful-{database}", after_running=planted) as shop:
        joined = shop.sql("SELECT id, previous_id FROM orders WHERE previous_id > 0 ORDER BY id")
        assert joined == [(10, 9), (21, 9)]
        assert shop.sql("SELECT id, date_id, email FROM waitlist ORDER BY id") == [
            (1, 8, "ann"),
            (4, 8, "bo"),
        ]


def test_its_orders_can_be_searched_at_once(shop):
    order = shop.orders["repaid"]["id"]
    rows = shop.owner.get(f"/staff/orders?q={order.replace('-', '')}").html.select("tbody tr")
    assert [row["id"] for row in rows] == [f"order-{order}"]


def test_its_documents_say_what_they_said_and_its_month_agrees_with_its_takings(open_old_shop):
    had_stripe_tax = [
        "UPDATE payments SET tax = amount / 6 WHERE intent_id IS NOT NULL",
        "UPDATE receipts SET tax = amount / 6 WHERE order_id IN "
        "(SELECT order_id FROM payments WHERE tax IS NOT NULL)",
    ]
    with open_old_shop("eventful-sqlite", after_running=had_stripe_tax) as shop:
        nothing_is_lost(shop)
        order = shop.orders["goodwill"]
        [(sale,), (note,)] = shop.sql(
            "SELECT number FROM receipts JOIN orders ON orders.id = order_id "
            "WHERE public_id = :id ORDER BY receipts.id",
            id=order["id"],
        )
        receipt, credit = (
            text_of(shop.visitor().get(f"{order['url']}/receipts/{number}.pdf").response.data)
            for number in (sale, note)
        )
        assert "Paid (GBP) £90.00\nOf which tax £15.00" in receipt
        assert f"against receipt {sale}" in credit
        [(tax,)] = shop.sql(
            "SELECT sum(CASE WHEN refund_id IS NULL THEN tax ELSE -tax END) FROM receipts "
            "LEFT JOIN refunds ON refunds.id = refund_id "
            "WHERE coalesce(state, 'succeeded') = 'succeeded'"
        )
        month = books.report(shop, shop.known["now"][:7])
        in_pounds = month["currencies"]["GBP"]
        [(takings,)] = shop.sql("SELECT sum(amount) FROM ledger WHERE of_sale")
        assert (in_pounds["net"] - month["lost_disputes"]["GBP"], in_pounds["tax"]) == (
            takings,
            tax,
        )
