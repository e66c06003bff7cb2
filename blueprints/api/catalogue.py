"""Prices, dates and quotes. None of these holds anything."""

from typing import Any

from flask import Blueprint, request

from blueprints.api.bodies import QuoteBody, read
from rules.countries import known_country
from services import catalogue, dates, quotes

blueprint = Blueprint("catalogue", __name__)


@blueprint.get("/prices")
def prices() -> dict[str, Any]:
    shop = catalogue.current()
    region = shop.region_for(known_country(request.args.get("country")))
    priced = ((product, shop.price(product, region)) for product in shop.on_sale)
    return {
        "region": region.slug,
        "currency": region.currency,
        "products": [
            {
                "slug": product.slug,
                "name": product.name,
                "currency": price.currency,
                "amount": price.amount,
            }
            for product, price in priced
        ],
    }


@blueprint.get("/dates/<ref>")
def date(ref: str) -> dict[str, Any]:
    found = dates.availability_of(ref)
    fields = ("ref", "product", "capacity", "held", "sold", "free")
    return {name: getattr(found, name) for name in fields} | {
        "starts_at": found.starts_at.isoformat()
    }


@blueprint.post("/quotes")
def quote() -> dict[str, Any]:
    found = quotes.price(read(QuoteBody).cart()).quote
    return {
        "region": found.region.slug,
        "currency": found.currency,
        "total": found.total,
        "card_countries": found.card_countries,
        "methods": found.methods,
        "lines": [
            {
                "product": unit.product.slug,
                "date": unit.date,
                "name": unit.product.name,
                "list_amount": unit.list_amount,
                "amount": unit.amount,
            }
            for unit in found.units
        ],
    }
