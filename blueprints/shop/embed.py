"""Prices and seats left, for the script on the seller's own site."""

from flask import Blueprint, Response, jsonify

from blueprints import visitor
from blueprints.layout import shop
from rules.money import show
from services.catalogue import dates

blueprint = Blueprint("embed", __name__)


@blueprint.get("/embed/prices")
def prices() -> Response:
    region = visitor.browsing_region(shop())
    priced = {product.slug: shop().price(product, region) for product in shop().on_sale}
    response = jsonify(
        prices={slug: show(price.amount, price.currency) for slug, price in priced.items()},
        seats={date.ref: date.left for date in dates.upcoming() if date.product in priced},
    )
    # It is all on the pricing page anyway, and no cookie is sent with the request.
    response.access_control_allow_origin = "*"
    return response
