"""Prices, dates and quotes. None of these holds anything."""

from typing import Self

from pydantic import BaseModel

from blueprints.api.bodies import PricesQuery, QuoteBody
from blueprints.api.endpoint import endpoint
from rules.countries import known_country
from services.catalogue import catalogue, dates
from services.orders import quotes


class ProductPrice(BaseModel):
    slug: str
    name: str
    currency: str
    amount: int
    standard_amount: int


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
    date: str | None
    name: str
    list_amount: int
    amount: int


class Quote(BaseModel):
    region: str
    currency: str
    total: int
    card_countries: list[str]
    methods: list[str]
    lines: list[QuoteLine]


@endpoint("GET", "/prices")
def get_prices(query: PricesQuery) -> Prices:
    """Every product's price in a country."""
    shop = catalogue.current()
    region = shop.region_for(known_country(query.country))
    priced = ((product, shop.price(product, region)) for product in shop.on_sale)
    products = [
        ProductPrice(
            slug=each.slug,
            name=each.name,
            currency=price.currency,
            amount=price.amount,
            standard_amount=price.standard,
        )
        for each, price in priced
    ]
    return Prices(region=region.slug, currency=region.currency, products=products)


@endpoint("GET", "/dates/<ref>")
def get_date(ref: str) -> Date:
    """A date, and how full it is."""
    return Date.of(ref)


@endpoint("POST", "/quotes")
def make_quote(body: QuoteBody) -> Quote:
    """Price a cart."""
    found = quotes.price(body.cart()).quote
    return Quote(
        region=found.region.slug,
        currency=found.currency,
        total=found.total,
        card_countries=list(found.card_countries),
        methods=found.methods,
        lines=[
            QuoteLine(
                product=unit.product.slug,
                date=unit.date,
                name=unit.product.name,
                list_amount=unit.list_amount,
                amount=unit.amount,
            )
            for unit in found.units
        ],
    )
