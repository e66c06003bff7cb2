"""What a buyer types on the cart page. It is kept first, and checked afterwards."""

import re
from copy import deepcopy

from flask import request
from werkzeug.datastructures import MultiDict
from wtforms import BooleanField

from blueprints import fields, forms, visitor
from blueprints.shop.questions import posted_answers
from rules.emails import normalised
from rules.text import NAME_LENGTH, one_line
from services.catalogue import dates
from services.checkout.saved_cart import SavedCart
from services.orders.quotes import Cart

_LONGEST_KEPT = 500


class CheckoutForm(forms.Form):
    email = fields.Email("Email", required=True)
    name = fields.Text("Your name")
    code = fields.Text("Discount or credit code")
    offers = BooleanField("If I do not buy today, email me offers")

    def __init__(self, cart: SavedCart) -> None:
        kept = {
            "email": cart.email or visitor.signed_in_email() or "",
            "name": cart.name,
            "code": cart.code,
            "offers": "y" * cart.wants_offers,
        }
        super().__init__(formdata=MultiDict(kept))
        self._cart = cart
        # By date, and by the number of its seat.
        self.guest_problems: dict[tuple[str, int], str] = {}

    def check(self) -> bool:
        for ref, date in dates.find_all(self._cart.seats).items():
            for number, guest in enumerate(self._cart.guests_on(ref)):
                if len(guest["name"]) > NAME_LENGTH:
                    self.guest_problems[ref, number] = f"Use at most {NAME_LENGTH} characters."
                elif not all(guest["answers"].get(waiver) for waiver in date.product.waivers):
                    self.guest_problems[ref, number] = "Each seat needs its box ticked."
        return self.validate() and not self.guest_problems

    def to_price(self, *, with_code: bool = True) -> Cart:
        code = self._cart.code if with_code else None
        return Cart(self._cart.items(), code=code, **vars(visitor.whereabouts()))


def is_from_before_a_purchase(cart: SavedCart) -> bool:
    return request.form.get("after", cart.paid_order_id, type=int) != cart.paid_order_id


def keep_what_is_typed(cart: SavedCart) -> None:
    """A script names the fields that have `changed`, so that a stale tab undoes no others."""
    before = deepcopy((cart.email, cart.name, [cart.guests_on(ref) for ref in cart.seats]))
    if _is_news("email"):
        cart.email = normalised(_typed(request.form.get("email", cart.email)))
    if _is_news("name"):
        cart.name = _typed(request.form.get("name", cart.name))
    if _is_news("offers"):
        cart.wants_offers = "offers" in request.form
    for ref, date in dates.find_all(cart.seats).items():
        guests, asked = cart.guests_on(ref), date.product
        names = request.form.getlist(f"names-{ref}")
        for number, (guest, name) in enumerate(zip(guests, names, strict=False)):
            if _is_news(f"names-{ref}-{number}"):
                guest["name"] = _typed(name)
            if _is_news(f"{ref}-{number}-.*"):
                guest["answers"] = posted_answers(asked.questions, asked.waivers, f"{ref}-{number}")
        if ref in cart.guests or any(guest["name"] or guest["answers"] for guest in guests):
            cart.guests[ref] = [*guests, *cart.guests.get(ref, [])[len(guests) :]]
    if cart.open_order and before != (
        cart.email,
        cart.name,
        [cart.guests_on(ref) for ref in cart.seats],
    ):
        cart.has_corrections = True


def _is_news(ids: str) -> bool:
    changed = request.form.get("changed")
    return changed is None or any(re.fullmatch(ids, each) for each in changed.split())


def _typed(text: str) -> str:
    return one_line(text)[:_LONGEST_KEPT]
