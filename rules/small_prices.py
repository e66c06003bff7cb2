"""Prices that Stripe will not take by themselves.

They are flagged and not refused: one can still be part of a larger cart, and the minimum is in the
currency that the Stripe account settles in, which we can only guess from the catalogue.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

from rules.catalogue import Catalogue
from rules.money import LEAST_PAYMENTS, show
from rules.products import Product, Variant
from rules.regions import Price, Region, in_minor_units

_MOST_NAMED = 3


class _Offer(NamedTuple):
    product: Product
    variant: Variant


def warnings(shop: Catalogue) -> dict[str, str]:
    """A warning for each product on sale that has such a price, by its slug."""
    return dict(_warnings(shop))


def _warnings(shop: Catalogue) -> Iterator[tuple[str, str]]:
    if shop.settles_in is None:
        return
    least = show(LEAST_PAYMENTS[shop.settles_in[0]], shop.settles_in[0])
    too_small = defaultdict(list)
    offers = (_Offer(it, variant) for it in shop.on_sale for variant in it.variants_on_sale(None))
    by_price = sorted(offers, key=lambda offer: offer.variant.price)
    fixed = [offer for offer in by_price if offer.variant.fixed_prices]
    # A parity price is too small only if the standard one is.
    for region in shop.standard, *(each for each in shop.regions.values() if each.countries):
        floor = shop.least_worth * in_minor_units(region.rate, shop.currency, region.currency)
        for product, price in _under(floor, shop, region, by_price, fixed):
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
    floor: Fraction, shop: Catalogue, region: Region, by_price: list[_Offer], fixed: list[_Offer]
) -> Iterator[tuple[Product, Price]]:
    """Once the region's formula clears the floor for one price, it does for each dearer one."""
    cheap = takewhile(
        lambda offer: region.price(offer.variant.price, shop.currency, None).amount < floor,
        by_price,
    )
    suspects = [offer for offer in cheap if region.slug not in offer.variant.fixed_prices]
    suspects += [offer for offer in fixed if region.slug in offer.variant.fixed_prices]
    for product, variant in suspects:
        price = shop.first_price(product, region, variant)
        if 0 < price.amount < floor and (product.regional or region is shop.standard):
            yield product, price
