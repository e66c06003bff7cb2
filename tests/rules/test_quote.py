import pytest

from rules.catalogue_change import plan
from rules.errors import CodeUnavailable, Invalid
from rules.items import MOST_ITEMS, MOST_SEATS, Item, units_of
from rules.methods import LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, show
from rules.placement import Placement
from rules.quote import Discount, make_quote
from tests.support.world import sample

SHOP = plan(sample(), None).catalogue
CLASSES = {"march": "wheel-taster", "april": "wheel-taster", "online": "interview-workshop"}
PACK = Item(product="numerical-pack")


def quote(*items, country="GB", shop=SHOP, by_hand=False, **more):
    return make_quote(
        shop,
        Placement(shop.region_for(country), country, by_hand),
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
    ("items", "country", "by_hand", "currency", "checked", "mixed"),
    [
        ([PACK], "IN", False, "INR", True, False),
        ([PACK], "US", False, "USD", False, False),
        ([PACK], "US", True, "USD", True, False),
        ([Item(date="march")], "IN", False, "GBP", False, False),
        ([PACK, Item(date="march")], "IN", True, "GBP", False, True),
    ],
)
def test_the_card_is_checked_only_for_a_price_that_needs_it(
    items, country, by_hand, currency, checked, mixed
):
    made = quote(*items, country=country, by_hand=by_hand)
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
