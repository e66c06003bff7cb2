"""Payment links. Opening one changes nothing; only its button asks Stripe for a page."""

from flask import Blueprint
from werkzeug.wrappers import Response

from blueprints.shop.checkout import pay_again
from blueprints.shop.orders import render_order
from services.orders import orders

blueprint = Blueprint("links", __name__, url_prefix="/pay/<token>")


@blueprint.get("")
def page(token: str) -> str:
    return render_order(orders.by_token(token))


@blueprint.post("")
def pay(token: str) -> Response:
    return pay_again(orders.by_token(token))
