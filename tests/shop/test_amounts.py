"""The largest and the smallest that Stripe takes."""

import re

import pytest
from sqlalchemy import BigInteger, Integer

from models import Order
from rules import small_prices
from rules.catalogue_change import plan
from rules.errors import FieldsInvalid
from tests.support.clients import PACK, seats

INDONESIA = {"name": "Indonesia", "countries": ["ID"], "currency": "IDR", "rate": 21_000}


def in_rupiah(world, price):
    product = {"kind": "digital", "name": "Big", "price": 50, "prices": {"indonesia": price}}
    world.load({"regions": {"indonesia": INDONESIA}, "products": {"big": product}})


def test_a_cart_of_a_million_rupiah_is_sold(world):
    in_rupiah(world, 1_000_000)
    visitor = world.visitor("ID")
    cart = visitor.add("big")
    assert cart.all("button[name=method]") == ["Pay IDR 1,000,000"]
    world.stripe.pay(url := visitor.check_out(cart).location)
    world.finish()
    assert (world.order_at(url)["status"], world.stripe.takings()) == ("paid", 100_000_000)


def test_twelve_digits_go_through_a_code_tax_a_sale_the_reports_and_refunds(world):
    world.configure(stripe_tax=True)
    in_rupiah(world, "9999999999.99")
    code = world.api.issue_code(amount=5 * 10**9, currency="IDR")
    order, staff = world.buy({"product": "big"}, country="ID", code=code), world.staff()
    assert (order["status"], order["total"]) == ("paid", 994_999_999_999)
    assert "IDR 9,949,999,999.99" in staff.get("/staff").text_of("#takings")
    world.stripe.refund_in_dashboard(order["page"], amount=3 * 10**11)
    world.finish()
    world.api.refund(order)
    world.finish()
    [row] = staff.spreadsheet("/staff/orders?format=csv")
    assert (row["Refunded"], row["Tax refunded"]) == ("9949999999.99", row["Tax"])
    assert (world.stripe.takings(), world.audit(stripe=True)) == (0, [])


def test_every_column_of_money_has_64_bits():
    words = {"amount", "total", "price", "tax", "refunded", "goodwill", "unmatched"}
    money = [
        column
        for table in Order.metadata.tables.values()
        for column in table.c
        if isinstance(column.type, Integer) and words & set(column.name.split("_"))
    ]
    assert len(money) >= 14
    assert [str(column) for column in money if not isinstance(column.type, BigInteger)] == []


@pytest.mark.parametrize("region", [INDONESIA, INDONESIA | {"rate": 10**7, "factor": 10**7}])
def test_a_thirteenth_digit_is_refused_when_it_is_saved(world, region):
    product = {"kind": "digital", "name": "Big", "price": 500_000}
    with pytest.raises(FieldsInvalid, match=r"big.price: in Indonesia .* too much for Stripe"):
        world.load({"regions": {"indonesia": region}, "products": {"big": product}})


def test_a_local_method_is_not_offered_past_its_own_eight_digits(world):
    euro = {"name": "Euro", "countries": ["NL"], "currency": "EUR", "rate": 1}
    dear = {"kind": "class", "name": "Dear", "price": 500_000, "regional": True}
    dear["dates"] = [{"ref": "dear", "starts": "2030-06-01 10:00", "capacity": 2}]
    world.load(
        {"regions": {"euro": euro | {"local_methods": ["ideal"]}}, "products": {"dear": dear}}
    )
    quotes = [{"items": [seats(number, "dear")], "country": "NL"} for number in (1, 2)]
    assert [world.api.post("/quotes", each).json["methods"] for each in quotes] == [
        ["card", "ideal"],
        ["card"],
    ]


@pytest.mark.parametrize(
    ("slug", "item", "price", "flagged"),
    [
        ("wheel-taster", seats(), "0.29", "£0.29 (Standard)"),
        ("wheel-taster", seats(), "0.30", None),
        ("wheel-taster", seats(), "0", None),
        ("numerical-pack", PACK, "0.80", "₹30 (India)"),
        ("numerical-pack", PACK, "0.90", None),
    ],
)
def test_a_price_under_stripes_minimum_is_flagged_when_it_is_saved(
    world, slug, item, price, flagged
):
    saved = world.staff().fill_in(f"/staff/catalogue/products/{slug}/edit", price=price)
    assert "The product is saved" in saved.text
    assert re.findall("by itself at (.*?):", saved.text) == ([flagged] if flagged else [])
    # The flag agrees with what Stripe then does.
    assert world.api.try_checkout(item, country="IN").status_code == (422 if flagged else 201)


@pytest.mark.parametrize(("price", "flagged"), [(7_999, True), (8_000, False)])
def test_a_shop_in_a_currency_that_stripe_does_not_settle_in_goes_by_a_regions(price, flagged):
    document = {
        "shop": {"name": "Toko", "currency": "IDR", "timezone": "Asia/Jakarta"},
        "regions": {
            "us": {"name": "US", "countries": ["US"], "currency": "USD", "rate": "0.0000625"}
        },
        "products": {"tip": {"kind": "digital", "name": "Tip", "price": price, "regional": False}},
    }
    assert ("tip" in small_prices.warnings(plan(document, None).catalogue)) == flagged
