"""Which cards may pay a price, and how to say so."""

from collections.abc import Sequence
from fractions import Fraction

from rules.catalogue import Catalogue
from rules.countries import any_of, in_sentence
from rules.language import gettext
from rules.methods import CARD, method_label
from rules.placement import Placement
from rules.products import Product, Variant
from rules.regions import STANDARD, Region, takes_only_own_cards

_MOST_NAMED = 3

# What there is to pay for, and how many of each.
Wanted = Sequence[tuple[Product, Variant, int]]


def countries_that_pass(shop: Catalogue, placed: Placement, wanted: Wanted) -> tuple[str, ...]:
    """The countries whose cards may pay. The one that the price was shown for comes first."""
    region = placed.region
    passing = (
        region.countries if takes_only_own_cards(region.slug) else _no_dearer(shop, region, wanted)
    )
    is_its_own = placed.country in region.countries or not region.countries
    first = placed.country if is_its_own else region.countries[0]
    return tuple(sorted(passing, key=lambda code: code != first))


def _no_dearer(shop: Catalogue, region: Region, wanted: Wanted) -> list[str]:
    def total_in(other: Region) -> tuple[int, Fraction]:
        prices = [(shop.price(product, other, variant), n) for product, variant, n in wanted]
        amount = sum(price.amount * number for price, number in prices)
        return amount, sum((price.worth * number for price, number in prices), Fraction())

    amount, worth = total_in(region)
    passing = []
    for other, countries in shop.price_groups:
        its_amount, its_worth = total_in(other)
        # Across currencies, rounding alone must not refuse a card.
        is_same_currency = other.currency == region.currency
        if (its_amount <= amount) if is_same_currency else (its_worth <= worth):
            passing += countries
    return sorted(passing)


def which_cards(region_slug: str, countries: Sequence[str]) -> str:
    """A short phrase for those cards. The first country is the one that the price was shown for."""
    if region_slug == STANDARD:
        # Translators: each "a card issued in" follows "Pay with" or "That price needs".
        return gettext("a card issued in a country where our prices are no higher")
    if not takes_only_own_cards(region_slug):
        return gettext(
            "a card issued in %(country)s or anywhere our prices are as low",
            country=in_sentence(countries[0]),
        )
    if len(countries) > _MOST_NAMED:
        return gettext(
            "a card issued in %(country)s or another country with these prices",
            country=in_sentence(countries[0]),
        )
    return gettext("a card issued in %(country)s", country=any_of(countries))


def ways_to_pay(region_slug: str, countries: Sequence[str], methods: Sequence[str] = ()) -> str:
    """Such as "UPI, or a card issued in India"."""
    ways = which_cards(region_slug, countries)
    for method in reversed(methods):
        if method != CARD:
            # Translators: as in "UPI, or a card issued in India".
            ways = gettext("%(method)s, or %(cards)s", method=method_label(method), cards=ways)
    return ways
