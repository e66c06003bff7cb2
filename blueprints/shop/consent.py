"""The boxes that a buyer ticks before they pay, in the cart or on an order's own page."""

from flask import request

from blueprints import visitor
from blueprints.layout import shop
from models import Order
from rules.consent import DOWNLOAD
from services.checkout.saved_cart import SavedCart
from services.orders import consents
from services.orders.consents import Box

_LONGEST_DIGEST = 64


def posted_ticks() -> dict[str, str]:
    """The value of every consent box, by its subject. A ticked box sends its text's digest."""
    return {
        subject: request.form.get(f"consent-{subject}", "")[:_LONGEST_DIGEST]
        for subject in (*shop().pages, DOWNLOAD)
    }


def boxes_for_cart(cart: SavedCart) -> list[Box]:
    return consents.boxes(cart.products, _countries(), cart.ticks)


def boxes_for_order(order: Order) -> list[Box]:
    return consents.boxes_left(order, _countries(), posted_ticks())


def save_posted_ticks(order: Order) -> None:
    consents.add(order, consents.given_in(boxes_for_order(order)))


def _countries() -> tuple[str | None, str | None]:
    who = visitor.whereabouts()
    return who.country, who.card_from
