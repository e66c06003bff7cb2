from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules.catalogue_change import plan
from rules.items import Item, units_of
from rules.money import in_full, round_half_up, show, spread, unit_of
from rules.placement import Placement
from rules.quote import Discount, make_quote
from rules.tax import rate_label
from tests.support.world import sample


def shop_with(price="10.00", **region):
    document = sample()
    document["regions"]["test"] = {"name": "Test", "countries": ["IS"], "currency": "GBP"} | region
    document["products"] = {"pack": {"kind": "digital", "name": "Pack", "price": price}}
    return plan(document, None).catalogue


def price_in_test_region(shop):
    return shop.price(shop.products["pack"], shop.region_for("IS"))


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        (1500, "GBP", "£15"),
        (4167, "GBP", "£41.67"),
        (3000, "JPY", "¥3,000"),
        (100_000_00, "INR", "₹1,00,000"),
        (2500_00, "ISK", "ISK\xa02,500"),
        (1234_50, "HUF", "HUF\xa01,234.50"),
    ],
)
def test_amounts_are_shown_as_stripe_counts_them(amount, currency, shown):
    assert show(amount, currency) == shown


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        (1500, "GBP", "£15.00"),
        (3000, "JPY", "¥3,000"),
        (2500_00, "ISK", "ISK\xa02,500"),
        (2500_50, "ISK", "ISK\xa02,500.50"),
    ],
)
def test_a_column_has_the_decimals_of_its_currency_and_hides_no_fraction(amount, currency, shown):
    assert in_full(amount, currency) == shown


def test_kronur_are_shared_whole_unless_stripe_has_given_a_fraction():
    assert (unit_of("ISK", 300, 500), unit_of("ISK", 300, 550), unit_of("GBP", 300)) == (100, 1, 1)


@pytest.mark.parametrize(("value", "rounded"), [(Fraction(2449, 10), 240), (245, 250), (255, 260)])
def test_halves_round_up(value, rounded):
    assert round_half_up(Fraction(value), 10) == rounded


def test_a_spread_is_exact_where_a_float_would_not_be_and_ties_go_to_the_earliest():
    assert spread(999_999_999_999, [10**11 + 1] * 2) == [500_000_000_000, 499_999_999_999]
    assert spread(7, [1, 1, 1]) == [3, 2, 2]


@given(
    st.lists(st.integers(0, 10**6), min_size=1, max_size=30),
    st.fractions(0, 1),
    st.sampled_from([1, 100]),
)
def test_a_spread_adds_up_and_each_share_is_within_a_unit_of_fair(sizes, kept, unit):
    weights = [size * unit for size in sizes]
    total = int(sum(sizes) * kept) * unit
    shares = spread(total, weights, unit)
    assert sum(shares) == total
    for share, weight in zip(shares, weights, strict=True):
        assert share % unit == 0
        assert abs(share - Fraction(total * weight, sum(weights) or 1)) < unit


@pytest.mark.parametrize(
    ("region", "amount", "discounted"),
    [
        ({"factor": "0.9"}, 900, False),
        ({"factor": "0.8999"}, 900, True),
        ({"factor": "0.92", "round_to": 4}, 800, False),
        ({"step": -2}, 800, True),
    ],
)
def test_a_price_is_discounted_when_over_a_tenth_under_standard_before_rounding(
    region, amount, discounted
):
    price = price_in_test_region(shop_with(**region))
    assert (price.amount, price.discounted) == (amount, discounted)


def test_what_is_free_is_free_in_every_region():
    assert price_in_test_region(shop_with("0", step=2)).amount == 0


def test_kronur_stay_whole_through_rates_and_discounts():
    shop = shop_with(currency="ISK", rate="171.37")
    quote = make_quote(
        shop,
        Placement(shop.region_for("IS")),
        units_of(shop, [Item("pack")], {}, None),
        Discount("X", percent=33),
    )
    assert (quote.list_amounts[quote.units[0]], quote.total) == (1714_00, 1148_00)


def test_a_rate_that_is_not_known_is_shown_as_a_dash():
    assert [rate_label(rate) for rate in (None, "0", "5.5")] == ["–", "0%", "5.5%"]
