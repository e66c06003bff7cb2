import pytest

from rules.catalogue_change import plan
from rules.credits import Credits
from rules.errors import CodeUnavailable, Invalid
from rules.items import MOST_ITEMS, MOST_SEATS, Item, units_of
from rules.methods import LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, show
from rules.placement import Placement
from rules.quote import Discount, GiftMoney, has_nothing_to_pay, make_quote
from tests.support.world import sample

SHOP = plan(sample(), None).catalogue
CLASSES = {"march": "wheel-taster", "april": "wheel-taster", "online": "interview-workshop"}
PACK = Item(product="numerical-pack")


def quote(*items, country="GB", shop=SHOP, chosen=False, **more):
    return make_quote(
        shop,
        Placement(shop.region_for(country), country, chosen),
        units_of(shop, items, CLASSES, None),
        **more,
    )


def test_an_order_may_reach_its_limits():
    assert quote(*[Item(date="march")] * MOST_ITEMS).seats == MOST_ITEMS
    assert quote(PACK, Item(date="march", seats=MOST_SEATS)).seats == MOST_SEATS


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([], "from 1 to"),
        ([Item(date="march")] * (MOST_ITEMS + 1), "from 1 to"),
        ([Item(date="march", seats=MOST_SEATS), Item(date="april")], "at most 500 seats"),
        ([Item(product="numerical-pack", seats=2)], "has no seats or names"),
        ([Item(product="numerical-pack", names=("Ada",))], "has no seats or names"),
    ],
)
def test_an_order_past_a_limit_or_of_the_wrong_shape_is_refused(items, message):
    with pytest.raises(Invalid, match=message):
        quote(*items)


def test_a_total_that_no_payment_can_carry_is_refused():
    dear = {"kind": "class", "name": "Dear", "price": f"{LARGEST_AMOUNT / 100:.2f}"}
    shop = plan({"products": {"wheel-taster": dear}}, SHOP).catalogue
    assert quote(Item(date="march"), shop=shop).total == LARGEST_AMOUNT
    with pytest.raises(Invalid, match="more than one payment can be"):
        quote(Item(date="march", seats=2), shop=shop)


@pytest.mark.parametrize(
    ("items", "country", "chosen", "currency", "checked", "mixed"),
    [
        ([PACK], "IN", False, "INR", True, False),
        ([PACK], "US", False, "USD", False, False),
        ([PACK], "US", True, "USD", True, False),
        ([Item(date="march")], "IN", False, "GBP", False, False),
        ([PACK, Item(date="march")], "IN", True, "GBP", False, True),
    ],
)
def test_the_card_is_checked_only_for_a_price_that_needs_it(
    items, country, chosen, currency, checked, mixed
):
    made = quote(*items, country=country, chosen=chosen)
    assert (made.currency, bool(made.card_countries), made.mixed) == (currency, checked, mixed)


def test_another_date_at_the_same_price_is_another_cart():
    assert quote(Item(date="march")).fingerprint != quote(Item(date="april")).fingerprint


def test_upi_takes_rupees_from_one_to_a_lakh():
    upi = LOCAL_METHODS["upi"]
    assert [upi.takes(total, "INR") for total in (99, 100, 10**7, 10**7 + 1)] == [
        False,
        True,
        True,
        False,
    ]
    assert not upi.takes(100, "GBP")
    assert show(upi.most, "INR") == "₹1,00,000"


def test_only_a_code_for_everything_makes_a_regional_price_free():
    assert quote(PACK, country="IN", discount=Discount("ALL", percent=100)).total == 0
    with pytest.raises(CodeUnavailable, match="no payment to check the country by"):
        quote(PACK, country="IN", discount=Discount("BIG", amount=63000, currency="INR"))


def test_a_code_for_some_products_leaves_the_others_at_their_price():
    half = Discount("HALF", percent=50, products=["wheel-taster"])
    assert list(quote(PACK, Item(date="march"), discount=half).amounts.values()) == [1500, 2250]


def test_a_credit_pays_for_the_dearest_seat_and_a_code_keeps_its_use_if_nothing_is_left():
    def paid(*dates, number):
        credits = [Credits(number, CLASSES.values(), balance_id=1)]
        items = (Item(date=each) for each in dates)
        made = quote(*items, discount=Discount("HALF", percent=50), own_credits=credits)
        return list(made.amounts.values()), made.code

    assert paid("online", "march", number=1) == ([1000, 0], "HALF")
    assert paid("online", "march", number=2) == ([0, 0], None)


def test_no_credit_is_spent_on_a_free_seat_and_a_code_for_one_is_still_counted():
    made = quote(
        Item(date="march"),
        own_price=0,
        discount=Discount("HALF", percent=50),
        own_credits=[Credits(1, CLASSES.values(), balance_id=1)],
    )
    assert (made.total, made.by_credit, made.code) == (0, {}, "HALF")


def test_a_pack_that_is_both_typed_and_ones_own_is_counted_once():
    typed, same, other = (Credits(1, ["wheel-taster"], balance_id=id) for id in (1, 1, 2))
    made = quote(Item(date="march", seats=3), discount=typed, own_credits=[same, other])
    assert (made.credits_used, made.total) == ({typed: 1, other: 1}, 4500)


def test_a_price_that_staff_set_is_shared_by_the_list_prices_or_evenly_if_all_are_free():
    def shares(shop):
        made = quote(Item(date="march"), Item(date="online"), shop=shop, own_price=1300)
        return list(made.amounts.values())

    free = {slug: {"kind": "class", "name": slug, "price": 0} for slug in CLASSES.values()}
    assert shares(SHOP) == [900, 400]
    assert shares(plan({"products": free}, SHOP).catalogue) == [650, 650]


@pytest.mark.parametrize(
    ("price", "balance", "paid", "left"),
    [(1500, 2000, 1500, 500), (1500, 1500, 1500, 0), (1500, 1499, 1470, 29), (20, 10, 0, 10)],
)
def test_a_gift_card_pays_all_or_leaves_enough_for_stripe(price, balance, paid, left):
    made = quote(PACK, own_price=price, gift=GiftMoney("GC", balance, "GBP"))
    assert (made.gift_amount, made.gift_left) == (paid, left)
    assert made.gift_card == ("GC" if paid else None)
    assert has_nothing_to_pay(made.fingerprint) == (paid == price)


def test_with_no_gift_card_nothing_is_paid_by_one_or_left_on_one():
    made = quote(PACK)
    assert (made.gift_card, made.gift_amount, made.gift_left) == (None, 0, 0)


def test_a_gift_card_in_kronur_leaves_whole_kronur_worth_stripes_minimum():
    document = {
        "shop": {"name": "Leir", "currency": "ISK", "timezone": "UTC"},
        "regions": {"us": {"name": "US", "countries": ["US"], "currency": "USD", "rate": "0.007"}},
        "products": {"numerical-pack": {"kind": "digital", "name": "Pack", "price": 2000}},
    }
    made = quote(PACK, shop=plan(document, None).catalogue, gift=GiftMoney("GC", 1999_00, "ISK"))
    assert made.due == 72_00  # 50 cents are 71.43 krónur
