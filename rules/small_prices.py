"""Prices that Stripe will not take by themselves.

They are flagged and not refused: one can still be part of a larger cart, and the minimum is in the
currency that the Stripe account settles in, which we can only guess from the catalogue.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from rules.catalogue import Catalogue
from rules.money import LEAST_PAYMENTS, show
from rules.products import Product
from rules.regions import Price, Region, in_minor_units

_MOST_NAMED = 3


def warnings(shop: Catalogue) -> dict[str, str]:
    """A warning for each product on sale that has such a price, by its slug."""
    return dict(_warnings(shop))


def _warnings(shop: Catalogue) -> Iterator[tuple[str, str]]:
    if shop.settles_in is None:
        return
    least = show(LEAST_PAYMENTS[shop.settles_in[0]], shop.settles_in[0])
    too_small = defaultdict(list)
    by_price = sorted(shop.on_sale, key=lambda product: product.price)
    # A parity price is too small only if the standard one is.
    for region in shop.standard, *(each for each in shop.regions.values() if each.countries):
        floor = shop.least_worth * in_minor_units(region.rate, shop.currency, region.currency)
        for product, price in _under(floor, shop, by_price, region):
            too_small[product.slug].append(f"{show(price.amount, price.currency)} ({region.name})")
    for product in shop.on_sale:
        if under := too_small.get(product.slug):
            more = " and others" if len(under) > _MOST_NAMED else ""
            text = (
                f"{product.name} cannot be bought by itself at {', '.join(under[:_MOST_NAMED])}"
                f"{more}: Stripe takes no payment worth under {least}."
            )
            yield product.slug, text


def _under(
    floor: Fraction, shop: Catalogue, by_price: list[Product], region: Region
) -> Iterator[tuple[Product, Price]]:
    formula_clears_it = False  # once it does for one price, it does for each dearer one
    for product in by_price:
        # Only a product with one price, by the formula, tells anything of the others.
        is_plain = (
            region.slug not in product.default_variant.fixed_prices and not product.variants[1:]
        )
        if not (product.regional or region is shop.standard) or (formula_clears_it and is_plain):
            continue
        for variant in product.variants_on_sale(None):
            price = shop.first_price(product, region, variant)
            if 0 < price.amount < floor:
                yield product, price
            elif price.amount and is_plain:
                formula_clears_it = True
