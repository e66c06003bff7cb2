"""What a buyer types on the cart page. It is kept first, and checked afterwards."""

from flask import request
from werkzeug.datastructures import MultiDict
from wtforms import BooleanField

from blueprints import fields, forms, visitor
from blueprints.shop.questions import posted_answers
from rules.emails import normalised
from rules.quote import MOST_SEATS_FOR_VISITORS
from rules.text import NAME_LENGTH, one_line
from services.catalogue import dates
from services.checkout.carts import Guest, SavedCart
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
        return Cart(
            self._cart.items(),
            visitor.country(),
            visitor.opted_out(),
            code,
            visitor.chosen_region(),
        )


def is_from_before_a_purchase(cart: SavedCart) -> bool:
    return request.form.get("after", cart.paid_order_id, type=int) != cart.paid_order_id


def keep_what_is_typed(cart: SavedCart) -> None:
    """A seat that the page did not have, since another tab added it, is left as it is."""
    cart.email = normalised(one_line(request.form.get("email", cart.email))[:_LONGEST_KEPT])
    cart.name = one_line(request.form.get("name", cart.name))[:_LONGEST_KEPT]
    cart.wants_offers = "offers" in request.form
    for ref, date in dates.find_all(cart.seats).items():
        asked, names = date.product, request.form.getlist(f"names-{ref}")
        typed = [
            Guest(
                name=one_line(name)[:_LONGEST_KEPT],
                answers=posted_answers(asked.questions, asked.waivers, f"{ref}-{number}"),
            )
            for number, name in enumerate(names[:MOST_SEATS_FOR_VISITORS])
        ]
        guests = [*typed, *cart.guests.get(ref, [])[len(typed) :]]
        if ref in cart.guests or any(guest["name"] or guest["answers"] for guest in guests):
            cart.guests[ref] = guests
