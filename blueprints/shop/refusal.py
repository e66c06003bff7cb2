"""What the dialog says to a buyer whose card has just been refused the regional price."""

from contextlib import suppress
from dataclasses import dataclass

from flask import Blueprint, request, session

from blueprints import visitor
from models import Order
from models.orders import Channel
from rules.countries import known_country
from rules.errors import ShopError
from rules.money import show
from services.checkout import second_tries
from services.orders.quotes import Cart

blueprint = Blueprint("refusal", __name__)


@dataclass(frozen=True)
class Refusal:
    order: Order
    card_country: str | None
    other_price: str | None  # for any card, if it can still be bought


@blueprint.app_template_global()
def refused_card() -> Refusal | None:
    if request.args.get("card_check") != "refused" or "refused" not in session:
        return None
    order = visitor.order_with(session["refused"])
    if order is None or order.tenders or second_tries.successor_of(order):
        return None
    country = None if order.channel is Channel.LINK else visitor.country()
    price = None
    with suppress(ShopError):
        cart = Cart(second_tries.items_of(order), country, opted_out=True)
        quote = second_tries.price_again(order, cart).quote
        price = show(quote.total, quote.currency)
    return Refusal(order, known_country(order.payments[-1].card_country), price)
