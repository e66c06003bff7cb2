"""What a visitor is told about their prices, beside the prices themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateways import clock
from rules import card_check, placement
from rules.catalogue import Catalogue
from rules.countries import in_sentence
from rules.placement import Placement, Whereabouts
from rules.products import Product
from rules.regions import STANDARD, Price

# Tidy endings move one discount by a point or two from product to product.
_THE_SAME_DISCOUNT = 3


@dataclass(frozen=True)
class Notice:
    headline: str = ""
    cards: str = ""
    # The value and the label of a button that leads to other prices.
    switch: tuple[str, str] | None = None
    offers_countries: bool = False
    priced_for: str | None = None  # a country, unless the prices are standard


def about(shop: Catalogue, who: Whereabouts, prices: Sequence[Price]) -> Notice:
    """`prices` are those on the page that vary by region."""
    if not prices:
        return Notice()
    placed = placement.place(shop, who)
    notice = Notice(
        offers_countries=placement.naming_a_country_can_help(shop, who),
        priced_for=None if placed.region is shop.standard else placed.country,
    )
    any_card = _named(placement.for_any_card(shop, who))
    opted_in = placement.place(shop, replace(who, opted_out=False))
    switch = "standard", f"Use {any_card}"
    if who.opted_out:
        switch = "regional", f"See {_named(opted_in, with_country=True)}"
    if any(price.amount and (price.discounted or placed.by_hand) for price in prices):
        region, first = placed.region, [placed.country] if placed.country else []
        countries = list(dict.fromkeys([*first, *region.countries]))
        ways = card_check.ways_to_pay(region.slug, countries, region.local_methods)
        return replace(
            notice,
            headline=_headline(placed, prices),
            cards=f"Pay with {ways}; any other card is released, not charged.",
            switch=switch,
        )
    if opted_in.region is not placed.region:
        return replace(
            notice,
            headline=any_card[0].upper() + any_card[1:],
            cards="Any card will do.",
            switch=switch,
        )
    return notice


def on_a_page(
    shop: Catalogue, who: Whereabouts, products: Sequence[Product]
) -> tuple[dict[str, Price], Notice]:
    """Each product's price by its slug, and the notice about them."""
    region = placement.place(shop, who).region
    prices = {product.slug: shop.first_price(product, region) for product in products}
    others = [
        shop.price(product, region, variant)
        for product in products
        for variant in product.variants[1:]
        if product.regional and variant.is_on_sale(clock.now())
    ]
    notice = about(shop, who, [prices[each.slug] for each in products if each.regional] + others)
    has_others = any(each.price and not each.regional for each in products)
    if has_others and any(price.percent_off for price in prices.values()):
        notice = replace(notice, headline=f"{notice.headline}, where a price is struck out")
    return prices, notice


def _headline(placed: Placement, prices: Sequence[Price]) -> str:
    country = in_sentence(placed.country or "")
    off = [price.percent_off for price in prices if price.amount]
    if placed.region.slug == STANDARD:
        return f"Standard prices, for a card from {country}" if country else "Standard prices"
    if not any(off):
        return f"Prices for {country}"
    if min(off) and max(off) - min(off) <= _THE_SAME_DISCOUNT:
        return f"{min(off)}% off in {country}"
    return f"Up to {max(off)}% off in {country}"


def _named(placed: Placement, *, with_country: bool = False) -> str:
    if placed.country and (with_country or placed.region.slug != STANDARD):
        return f"prices for {in_sentence(placed.country)}"
    return "standard prices"
