import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules import tax
from rules.errors import FieldsInvalid
from tests.support.books import document, report, set_product, set_rate, tables_of, totals
from tests.support.clients import PACK, VERBAL, seats
from tests.support.members import Member, go_to, load_memberships, memberships
from tests.support.price_list import APP, BUNDLE, GIFT, change, gift_card
from tests.support.stripe_side import REFUND_FAILS
from tests.support.world import MINUTE

EBOOK = "txcd_10302000"


def rows(world, order, number):
    return tables_of(document(world, order, number))[""]


def numbers(world):
    return [
        it.removeprefix("TEST-") for (it,) in world.sql("SELECT number FROM receipts ORDER BY id")
    ]


@given(
    st.lists(st.tuples(st.integers(0, 10**10), st.sampled_from([None, "0", "5.5", "20", "8.875"]))),
    st.sampled_from([1, 100]),
)
def test_the_tax_of_lines_adds_up_to_that_of_their_total_at_each_rate(lines, unit):
    amounts, rates = [amount * unit for amount, _ in lines], [rate for _, rate in lines]
    found = tax.inside_each(amounts, rates, unit)
    assert [each is None for each in found] == [rate is None for rate in rates]
    for rate in set(rates) - {None}:
        alike = [(a, t) for a, t, r in zip(amounts, found, rates, strict=True) if r == rate]
        assert all(0 <= part <= amount and part % unit == 0 for amount, part in alike)
        exact = sum(amount for amount, _ in alike) * float(rate) / (100 + float(rate))
        assert abs(sum(part for _, part in alike) - exact) <= unit / 2 + 0.01


def test_a_product_has_its_own_rate_or_the_shops_and_the_price_stays_the_same(world):
    set_product(world, "verbal-pack", tax_rate="5.5")
    set_product(world, "numerical-pack", tax_rate=0)
    order = world.buy(seats(), VERBAL, PACK)
    assert (order["total"], order["tax"], world.stripe.takings()) == (7000, 802, 7000)
    assert tables_of(document(world, order, "R-000001"))["Tax by rate"] == {
        "At 20%": ["£37.50", "20%", "£7.50", "£45.00"],
        "At 5.5%": ["£9.48", "5.5%", "£0.52", "£10.00"],
        "At 0%": ["£15.00", "0%", "£0.00", "£15.00"],
    }


def test_the_rate_is_frozen_when_the_order_is_placed(world):
    order = world.api.checkout(seats())
    set_rate(world, 5)
    world.stripe.pay(order["checkout_url"])
    world.finish()
    world.api.refund(order)
    world.finish()
    assert world.sql("SELECT amount, tax FROM receipts ORDER BY id") == [(4500, 750)] * 2
    assert world.buy(seats())["tax"] == 214


def test_a_shop_with_no_rate_claims_no_tax(world):
    set_rate(world, False)
    order = world.buy(PACK)
    assert (order["tax"], rows(world, order, "R-000001")["Paid (GBP)"]) == (0, ["£15.00"])


def test_a_discounted_bundle_has_the_rates_of_its_parts_unless_it_has_its_own(world):
    set_product(world, "verbal-pack", tax_rate=0)
    order = world.buy(BUNDLE, code=world.api.issue_code(percent=25))
    # £33 is shared as 15 : 10 : 30.
    assert [row[1:] for row in rows(world, order, "R-000001").values()][:4] == [
        ["20%", "£1.50", "£9.00"],
        ["0%", "£0.00", "£6.00"],
        ["20%", "£3.00", "£18.00"],
        ["", "£4.50", "£33.00"],
    ]
    change(world, "everything", tax_rate=10)
    assert world.buy(BUNDLE, email="other@example.com")["tax"] == 400


def test_refunds_in_parts_give_back_exactly_the_tax_that_was_charged(world):
    order = world.buy(seats(5, "interview-march"))
    for code in order["passes"]:
        world.api.refund(order, passes=[code])
        world.finish()
    assert [it for (it,) in world.sql("SELECT tax FROM receipts ORDER BY id")] == [
        1667,
        334,
        334,
        333,
        333,
        333,
    ]
    assert totals(world) == (10000, 10000, 0, 0)


def test_two_refunds_on_their_way_together_each_have_the_tax_of_their_own_line(world):
    set_product(world, "verbal-pack", tax_rate=0)
    order = world.buy(PACK, VERBAL)
    for product in ("verbal-pack", "numerical-pack"):
        world.api.refund(order, products=[product])
    world.finish()
    assert world.sql("SELECT amount, tax FROM receipts ORDER BY id")[1:] == [(1000, 0), (1500, 250)]


def test_a_refund_made_at_stripe_is_shared_out_until_staff_say_what_it_was_for(world):
    set_product(world, "verbal-pack", tax_rate=0)
    order = world.buy(PACK, VERBAL)
    world.stripe.refund_in_dashboard(order["page"], amount=1000)
    world.finish()
    assert totals(world) == (2500, 1000, 150, 1500)
    staff, url = world.staff(), f"/staff/orders/{order['id']}"
    verbal = staff.get(url).html.select("[name=line]")[1]["value"]
    staff.fill_in(f"{url}/refund?line={verbal}")
    assert totals(world) == (2500, 1000, 250, 1500)
    assert rows(world, order, "C-000002")["Verbal reasoning pack"] == [
        "£10.00",
        "0%",
        "£0.00",
        "£10.00",
    ]
    assert "This corrects and replaces TEST-C-000001." in document(world, order, "C-000002").text


def test_a_failed_refund_brings_its_tax_back_and_its_note_is_cancelled_by_another_document(world):
    order = world.buy(PACK, card=REFUND_FAILS)
    world.api.refund(order)
    world.finish()
    world.skip(MINUTE)
    world.finish()
    assert (totals(world), numbers(world)) == (
        (1500, 0, 250, 1500),
        ["R-000001", "C-000001", "X-000001"],
    )
    assert "This cancels TEST-C-000001." in document(world, order, "X-000001").text


def test_a_gift_card_has_its_tax_when_it_is_spent(world):
    code, bought = gift_card(world)
    order = world.buy(seats(2), gift_card=code)
    assert (bought["tax"], order["tax"], order["due"]) == (0, 1500, 4000)
    assert (totals(world), report(world)["gift_cards_sold"]) == (
        (9000, 0, 1500, 9000),
        {"GBP": 5000},
    )


def test_yen_have_no_fractions_of_tax(world):
    order = world.buy(VERBAL, country="JP")
    assert rows(world, order, "R-000001")["Paid (JPY)"] == ["¥1,667", "", "¥333", "¥2,000"]


def test_stripe_tax_is_sent_the_codes_and_its_rates_and_country_are_kept(world, owner):
    world.configure(stripe_tax=True)
    world.stripe.switches.tax_country = "FR"
    set_rate(world, 7)
    set_product(world, "verbal-pack", tax_code=EBOOK)
    order = world.buy(PACK, VERBAL, GIFT)
    sent = [
        it["price_data"]["product_data"].get("tax_code")
        for it in world.stripe.params(order["page"])["line_items"]
    ]
    assert sent == [None, EBOOK, "txcd_00000000"]
    assert order["tax"] == world.stripe.session(order["page"])["total_details"]["amount_tax"] == 302
    by_country = tables_of(owner.get("/staff/books"))["By buyer’s country and rate, in GBP"]
    assert {name: row[2] for name, row in by_country.items()} == {
        "France, 20%": "£2.50",
        "France, 5.5%": "£0.52",
        "Total": "£3.02",
    }


def test_with_stripe_tax_a_bundle_and_a_gift_cards_part_have_each_products_rate(world):
    code, _ = gift_card(world)
    world.configure(stripe_tax=True)
    set_rate(world, False)
    set_product(world, "verbal-pack", tax_code=EBOOK)
    order = world.buy(BUNDLE, seats(), gift_card=code)
    assert world.stripe.session(order["page"])["amount_total"] == 3900
    by_rate = tables_of(document(world, order, "R-000002"))["Tax by rate"]
    assert {name: row[2:] for name, row in by_rate.items()} == {
        "At 20%": ["£13.50", "£81.00"],
        "At 5.5%": ["£0.41", "£8.00"],
    }


def test_with_stripe_tax_a_renewal_keeps_its_code_its_rate_and_its_country(world):
    world.configure(stripe_tax=True)
    world.stripe.switches.tax_country = "IE"
    load_memberships(world)
    world.load({"products": {"club": memberships()["products"]["club"] | {"tax_code": EBOOK}}})
    Member(world)
    go_to(world, "02-15")
    taxed = "SELECT tax, tax_rate, tax_country FROM lines JOIN orders ON orders.id = order_id"
    assert world.sql(f"{taxed} WHERE amount > 0") == [(167, "5.5", "IE")] * 2


@pytest.mark.parametrize(
    ("typed", "rate"), [("19", "19"), (" 5,5 % ", "5.5"), ("20.00", "20"), ("0", "0"), ("", None)]
)
def test_the_dashboard_reads_a_rate_as_people_type_it(world, owner, typed, rate):
    change(world, "glaze-app", tax_rate=7)
    owner.fill_in("/staff/catalogue/shop", tax_rate=typed)
    owner.fill_in("/staff/catalogue/products/glaze-app/edit", tax_rate=typed)
    assert (
        world.sql(
            "SELECT tax_rate FROM shop UNION ALL "
            "SELECT tax_rate FROM products WHERE slug = 'glaze-app'"
        )
        == [(rate,)] * 2
    )


def test_a_file_that_leaves_the_rates_out_keeps_them(world):
    change(world, "glaze-app", tax_rate=0)
    change(world, "glaze-app")
    assert world.buy(APP, PACK)["tax"] == 250


@pytest.mark.parametrize(
    ("slug", "entry", "problem"),
    [
        ("glaze-app", {"tax_rate": 100}, "a percentage under 100"),
        ("glaze-app", {"tax_rate": -1}, "a percentage under 100"),
        ("glaze-app", {"tax_rate": True}, "a percentage under 100"),
        ("glaze-app", {"tax_code": "books"}, "one of Stripe's tax codes"),
        ("gift", {"tax_rate": 20}, "no tax until it is spent"),
    ],
)
def test_a_wrong_rate_or_code_is_refused_with_its_cause(world, slug, entry, problem):
    with pytest.raises(FieldsInvalid, match=problem):
        change(world, slug, **entry)


def test_goodwill_has_the_tax_of_the_whole_order_and_is_never_for_a_gift_card(world, owner):
    set_product(world, "verbal-pack", tax_rate=0)
    order = world.buy(PACK, VERBAL, GIFT)
    world.stripe.refund_in_dashboard(order["page"], amount=1000)
    world.finish()
    owner.act(f"/staff/orders/{order['id']}", "/goodwill/1000")
    assert (totals(world), numbers(world)) == ((2500, 1000, 150, 1500), ["R-000001", "C-000001"])
    assert report(world)["gift_cards_sold"] == {"GBP": 5000}


def test_with_stripe_tax_and_no_rate_of_its_own_the_overview_asks_for_one(world, owner):
    world.configure(stripe_tax=True)
    assert "Set the rate" not in owner.get("/staff?all=1").text
    set_rate(world, False)
    assert "Set the rate" in owner.get("/staff?all=1").text


def test_kronur_have_whole_tax_through_refunds(world):
    iceland = {
        "name": "Iceland",
        "countries": ["IS"],
        "currency": "ISK",
        "rate": 173,
        "round_to": 1,
    }
    world.load({"regions": {"iceland": iceland}})
    order = world.buy(PACK, VERBAL, country="IS")
    world.stripe.refund_in_dashboard(order["page"], amount=100_00)
    world.finish()
    world.api.refund(order)
    world.finish()
    taxes = [tax for (tax,) in world.sql("SELECT tax FROM ledger_lines")]
    assert (order["tax"], sum(taxes), {tax % 100 for tax in taxes}) == (721_00, 0, {0})
