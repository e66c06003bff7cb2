from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules import price_levels
from rules.catalogue_change import plan
from rules.countries import COUNTRIES
from rules.errors import FieldsInvalid
from rules.items import Item, units_of
from rules.money import LEAST_PAYMENTS, show, smallest_amount
from rules.placement import Whereabouts, place
from rules.quote import make_quote
from rules.regions import in_minor_units
from tests.support.world import sample


def shop_with(price="15.00", currency="GBP", regions=None, **parity):
    document = {
        "shop": {"name": "Shop", "currency": currency, "timezone": "UTC"},
        "parity": {"home": "GB", "max_discount": 60} | parity,
        "regions": regions or {},
        "products": {"book": {"kind": "digital", "name": "Book", "price": price}},
    }
    return plan(document, None).catalogue


def price_in(shop, country):
    return shop.price(shop.products["book"], shop.region_for(country))


def shown(shop, country):
    return show((price := price_in(shop, country)).amount, price.currency)


def cards_for(shop, country):
    return make_quote(
        shop, place(shop, Whereabouts(country)), units_of(shop, [Item("book")], {}, None)
    ).card_countries


@pytest.mark.parametrize(
    ("country", "factor"),
    [
        ("BR", "0.5"),  # 46.2 over 92.4
        ("MX", "0.65"),  # 0.636
        ("PL", "0.6"),  # 0.594
        ("NG", "0.4"),  # 0.226, which is under the floor
        ("SG", "0.85"),  # 0.847
        ("DE", "1"),  # 0.879 is 0.9 to the nearest twentieth
        ("CH", "1"),  # dearer than home
        ("AR", "0.5"),  # of 2021
        ("YE", "1"),  # of 2013
        ("TW", "1"),  # no figure
        ("GB", "1"),
    ],
)
def test_a_factor_is_the_price_level_over_homes(country, factor):
    assert shop_with().region_for(country).factor == Decimal(factor)


def test_the_floor_need_not_be_a_twentieth_and_a_tenth_off_is_no_discount():
    assert shop_with(max_discount=33).region_for("NG").factor == Decimal("0.67")
    assert shop_with(max_discount=10).parity_regions == []


def test_the_owner_can_leave_a_country_out_set_its_factor_or_write_its_region():
    india = {"india": sample()["regions"]["india"]}
    factors = {"ht": "0.4", "EG": "0.2", "MX": 1, "BR": "0.5", "IN": "0.8"}
    shop = shop_with(regions=india, factors=factors, **{"except": ["br"]})
    prices = [shown(shop, each) for each in ("HT", "EG", "MX", "BR", "IN")]
    assert prices == ["£6", "£3", "£15", "£15", "₹630"]


@pytest.mark.parametrize(
    ("standard", "country", "local", "price"),
    [
        ("19.99", "NG", False, "£8"),
        ("19.99", "MX", False, "£13"),
        ("7.77", "BR", False, "£3.90"),
        ("349", "MX", False, "£230"),
        ("0.50", "NG", False, "£0.30"),  # Stripe's minimum
        ("0.20", "NG", False, "£0.20"),  # never over standard
        ("0", "IN", True, "₹0"),
        ("15", "IN", True, "₹730"),
        ("15", "BR", True, "R$59"),
        ("15", "KR", True, "₩17,000"),
        ("15", "PT", True, "€12.50"),
        ("15", "NG", True, "£6"),  # the bank has no rate for the naira
        ("0.50", "IN", True, "₹41"),
    ],
)
def test_a_price_ends_tidily(standard, country, local, price):
    assert shown(shop_with(standard, local_currencies=local), country) == price


@given(
    major=st.integers(1, 200_000),
    currency=st.sampled_from(["GBP", "USD", "JPY", "ISK", "HUF", "IDR"]),
    home=st.sampled_from(["GB", "US", "CH", "BM", "BR"]),
    max_discount=st.integers(0, 99),
    local=st.booleans(),
)
def test_a_price_is_between_the_floor_and_standard_and_stripe_will_take_it(
    major, currency, home, max_discount, local
):
    standard = Decimal(major) / (100 if currency in ("GBP", "USD") else 1)
    shop = shop_with(
        standard, currency, home=home, max_discount=max_discount, local_currencies=local
    )
    for region, _ in shop.price_groups:
        price, unit = shop.price(shop.products["book"], region), smallest_amount(region.currency)
        rate = in_minor_units(region.rate, currency, region.currency)
        full = shop.products["book"].price * rate
        least = max(shop.least_worth * rate, full * Fraction(100 - max_discount, 100))
        assert min(least, full - unit) <= price.amount <= max(full, unit)
        assert price.amount >= min(LEAST_PAYMENTS.get(region.currency, 0), full - unit)
        assert (price.amount % unit, price.amount % 5 == 0 or price.amount > full - unit) == (
            0,
            True,
        )
        if price.percent_off:
            assert abs(100 - 100 * price.amount / full - price.percent_off) <= 0.5


@pytest.mark.parametrize("standard", ["15", "0.55", "7.77"])
def test_a_card_passes_exactly_if_its_own_price_is_no_higher(standard):
    shop = shop_with(standard, factors={"HT": "0.401"}, **{"except": ["EG"]})
    for country in ("NG", "BR", "SG", "HT"):
        ours = price_in(shop, country).amount
        cards = cards_for(shop, country)
        assert set(cards) == {each for each in COUNTRIES if price_in(shop, each).amount <= ours}
        assert cards[0] == country


def test_across_currencies_rounding_refuses_no_card_and_a_written_region_keeps_its_list():
    regions = sample()["regions"] | {"two": {"name": "2", "countries": ["PK", "NP"]}}
    regions["two"] |= {"currency": "GBP", "factor": "0.45"}
    shop = shop_with(regions=regions, local_currencies=True)
    in_nigeria, in_brazil = set(cards_for(shop, "NG")), set(cards_for(shop, "BR"))
    assert ({"IN", "ID", "PH"} <= in_nigeria, {"PK", "BR", "US", "GB"} & in_nigeria) == (
        True,
        set(),
    )
    assert "NG" in cards_for(shop, "ID")
    assert in_nigeria | {"PK"} < in_brazil
    assert (cards_for(shop, "NP"), cards_for(shop, "GB")) == (("NP", "PK"), ())


def test_local_methods_come_with_local_currencies():
    def methods(shop):
        return {each.countries[0]: each.local_methods for each in shop.parity_regions}

    local = methods(shop_with(local_currencies=True))
    assert {code: it for code, it in local.items() if it} == {
        "BR": ("pix",),
        "IN": ("upi",),
        "PL": ("blik",),
    }
    assert not any(methods(shop_with(currency="BRL")).values())


@pytest.mark.parametrize(
    ("entry", "place", "problem"),
    [
        ({"home": "UK"}, "parity.home", "the United Kingdom is GB"),
        ({"home": "TW"}, "parity.home", "no recent price level for Taiwan"),
        ({"max_discount": 100}, "parity.max_discount", "less than 100"),
        ({"max_discount": Decimal("0.6")}, "parity.max_discount", "whole number"),
        ({"except": ["Brazil"]}, "parity.except[0]", "two-letter"),
        ({"factors": {"HT": 40}}, "parity.factors.HT", "1 or less"),
        ({"factors": {"HT": 0}}, "parity.factors.HT", "more than 0"),
        (
            {"currency": "NGN", "local_currencies": True},
            "parity.local_currencies",
            "no rate for NGN",
        ),
        ({"price": 9 * 10**9, "local_currencies": True}, "products.book.price", "too much"),
    ],
)
def test_a_mistake_is_named(entry, place, problem):
    with pytest.raises(FieldsInvalid) as refusal:
        shop_with(**entry)
    [(where, what)] = refusal.value.problems
    assert (where, problem in what) == (place, True), what


def test_the_bundled_table_has_only_countries():
    assert 200 < len(price_levels.bundled()) == len(price_levels.bundled().keys() & COUNTRIES)
