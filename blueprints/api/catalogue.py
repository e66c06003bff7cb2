"""Prices, dates and quotes. None of these holds anything."""

from typing import Any, Self

from pydantic import BaseModel

from blueprints.api.bodies import PricesQuery, QuoteBody
from blueprints.api.endpoint import endpoint
from gateways import clock
from rules.catalogue import Catalogue
from rules.countries import known_country
from rules.language import speaking
from rules.products import Product, Variant
from rules.regions import Price, Region
from services.catalogue import catalogue, dates
from services.orders import quotes


class Priced(BaseModel):
    slug: str
    name: str
    currency: str
    amount: int
    standard_amount: int

    @classmethod
    def of(cls, named: Product | Variant, price: Price, **more: Any) -> Self:
        return cls(
            slug=named.slug,
            name=named.name,
            currency=price.currency,
            amount=price.amount,
            standard_amount=price.standard,
            **more,
        )


class AddOnPrice(Priced):
    required: bool


class ProductPrice(Priced):
    """Its amount, and those of its variants, include any required add-ons."""

    variants: list[Priced]
    add_ons: list[AddOnPrice]


class Prices(BaseModel):
    region: str
    currency: str
    products: list[ProductPrice]


class Date(BaseModel):
    ref: str
    product: str
    starts_at: str
    capacity: int
    held: int
    sold: int
    free: int
    cancelled: bool

    @classmethod
    def of(cls, ref: str) -> Self:
        found = dates.availability_of(ref)
        counts = {name: getattr(found, name) for name in ("capacity", "held", "sold", "free")}
        return cls(
            ref=ref,
            product=found.product,
            starts_at=found.starts_at.isoformat(),
            cancelled=bool(found.cancelled_at),
            **counts,
        )


class QuoteLine(BaseModel):
    product: str
    variant: str  # of an add-on, its own slug
    parent: int | None  # of an add-on or a bundle's part, the index of the line that it is for
    date: str | None
    name: str
    list_amount: int
    amount: int


class Quote(BaseModel):
    region: str
    currency: str
    total: int
    due: int
    card_countries: list[str]
    methods: list[str]
    lines: list[QuoteLine]


@endpoint("GET", "/prices")
def get_prices(query: PricesQuery) -> Prices:
    """Every product's price in a country."""
    shop = catalogue.current()
    region = shop.region_for(known_country(query.country))
    products = [_price_of(shop, product, region) for product in shop.on_sale]
    return Prices(region=region.slug, currency=region.currency, products=products)


def _price_of(shop: Catalogue, product: Product, region: Region) -> ProductPrice:
    return ProductPrice.of(
        product,
        shop.first_price(product, region),
        variants=[
            Priced.of(each, shop.first_price(product, region, each))
            for each in product.variants_on_sale(clock.now())
        ],
        add_ons=[
            AddOnPrice.of(each, shop.price(product, region, each), required=each.required)
            for each in product.add_ons
        ],
    )


@endpoint("GET", "/dates/<ref>")
def get_date(ref: str) -> Date:
    """A date, and how full it is."""
    return Date.of(ref)


@endpoint("POST", "/quotes")
def make_quote(body: QuoteBody) -> Quote:
    """Price a cart."""
    with speaking(body.offered_language):
        found = quotes.price(body.cart()).quote
    return Quote(
        region=found.region.slug,
        currency=found.currency,
        total=found.total,
        due=found.due,
        card_countries=list(found.card_countries),
        methods=found.methods,
        lines=[
            QuoteLine(
                product=unit.product.slug,
                variant=unit.variant.slug,
                parent=found.units.index(unit.parent) if unit.parent else None,
                date=unit.date,
                name=unit.name,
                list_amount=found.list_amounts[unit],
                amount=found.amounts[unit],
            )
            for unit in found.units
        ],
    )
