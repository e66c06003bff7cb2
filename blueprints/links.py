"""Payment links. Opening one changes nothing; only its button asks Stripe for a page."""

from flask import Blueprint, request
from werkzeug.wrappers import Response

from blueprints.checkout import to_payment
from blueprints.orders import render_order
from rules.methods import CARD
from services import orders

blueprint = Blueprint("links", __name__, url_prefix="/pay/<token>")


@blueprint.get("")
def page(token: str) -> str:
    return render_order(orders.by_token(token))


@blueprint.post("")
def pay(token: str) -> Response:
    return to_payment(orders.by_token(token), request.form.get("method", CARD))
