"""What a visitor is told about their prices, beside the prices themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gateways import clock
from rules import card_check, placement
from rules.catalogue import Catalogue
from rules.countries import in_sentence
from rules.language import gettext
from rules.placement import Placement, Whereabouts
from rules.products import Product
from rules.regions import STANDARD, Price, Region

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


class PagePrices(NamedTuple):
    by_slug: dict[str, Price]
    notice: Notice
    region: Region


def about(shop: Catalogue, who: Whereabouts, prices: Sequence[Price]) -> Notice:
    """`prices` are those on the page that vary by region."""
    if not prices:
        return Notice()
    placed = placement.place(shop, who)
    notice = Notice(
        offers_countries=placement.naming_a_country_can_help(shop, who),
        priced_for=None if placed.region is shop.standard else placed.country,
    )
    any_card, use_any_card = _title_and_button(placement.for_any_card(shop, who))
    opted_in = placement.place(shop, replace(who, opted_out=False))
    switch = "standard", use_any_card
    if who.opted_out:
        switch = "regional", _way_back_to(opted_in)
    if any(price.amount and (price.discounted or placed.chosen_by_visitor) for price in prices):
        region, first = placed.region, [placed.country] if placed.country else []
        countries = list(dict.fromkeys([*first, *region.countries]))
        ways = card_check.ways_to_pay(region.slug, countries, region.local_methods)
        return replace(
            notice,
            headline=_headline(placed, prices),
            cards=gettext(
                "Pay with %(cards)s; any other card is released, not charged.", cards=ways
            ),
            switch=switch,
        )
    if opted_in.region is not placed.region:
        return replace(
            notice,
            headline=any_card,
            cards=gettext("Any card will do."),
            switch=switch,
        )
    return notice


def on_a_page(shop: Catalogue, who: Whereabouts, products: Sequence[Product]) -> PagePrices:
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
        # Translators: the offer is such as "40% off in India".
        headline = gettext("%(offer)s, where a price is struck out", offer=notice.headline)
        notice = replace(notice, headline=headline)
    return PagePrices(prices, notice, region)


def _headline(placed: Placement, prices: Sequence[Price]) -> str:
    country = in_sentence(placed.country or "")
    off = [price.percent_off for price in prices if price.amount]
    if placed.region.slug == STANDARD:
        if not country:
            return gettext("Standard prices")
        return gettext("Standard prices, for a card from %(country)s", country=country)
    if not any(off):
        return gettext("Prices for %(country)s", country=country)
    if min(off) and max(off) - min(off) <= _THE_SAME_DISCOUNT:
        return gettext("%(percent)d%% off in %(country)s", percent=min(off), country=country)
    return gettext("Up to %(percent)d%% off in %(country)s", percent=max(off), country=country)


def _title_and_button(placed: Placement) -> tuple[str, str]:
    if not placed.country or placed.region.slug == STANDARD:
        return gettext("Standard prices"), gettext("Use standard prices")
    country = in_sentence(placed.country)
    return (
        gettext("Prices for %(country)s", country=country),
        gettext("Use prices for %(country)s", country=country),
    )


def _way_back_to(placed: Placement) -> str:
    if not placed.country:
        return gettext("See standard prices")
    return gettext("See prices for %(country)s", country=in_sentence(placed.country))
