"""Prices and seats left, for the script on the seller's own site."""

from flask import Blueprint, Response, jsonify

from blueprints import visitor
from blueprints.layout import shop
from blueprints.shop import price_notice
from gateways import clock
from rules.money import show
from rules.placement import place
from services.catalogue import dates

blueprint = Blueprint("embed", __name__)


@blueprint.get("/embed/prices")
def prices() -> Response:
    priced, notice = price_notice.on_a_page(shop(), who := visitor.browsing(shop()), shop().on_sale)
    region = place(shop(), who).region
    priced |= {
        f"{product.slug}/{variant.slug}": shop().first_price(product, region, variant)
        for product in shop().on_sale
        for variant in product.variants_on_sale(clock.now())[1:]
    }
    response = jsonify(
        prices={slug: show(price.amount, price.currency) for slug, price in priced.items()},
        standard={
            slug: show(price.standard, price.currency) if price.percent_off else ""
            for slug, price in priced.items()
        },
        notice={"headline": notice.headline, "cards": notice.cards},
        db_ip=visitor.is_placed_by_db_ip(),
        seats={date.ref: date.left for date in dates.upcoming() if date.product in priced},
    )
    # It is all on the pricing page anyway, and no cookie is sent with the request.
    response.access_control_allow_origin = "*"
    return response
