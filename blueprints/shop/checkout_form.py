"""What a buyer types on the cart page."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Self

from flask import request

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.shop.questions import posted_answers
from rules.emails import clean_email
from rules.quote import Item
from rules.text import NAME_LENGTH, one_line
from services.catalogue import dates
from services.orders.quotes import Cart

_LONGEST_EMAIL = 320


@dataclass
class CheckoutForm:
    email: str = ""
    name: str = ""
    attendees: dict[str, list[str]] = field(default_factory=dict)
    answers: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    wants_offers: bool = False
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def posted(cls, cart: CartCookie) -> Self:
        cart.enter_code(request.form.get("code", ""))
        return cls(
            email=request.form.get("email", "").strip()[:_LONGEST_EMAIL],
            name=one_line(request.form.get("name", "")),
            answers={
                ref: [
                    posted_answers(date.product.questions, date.product.waivers, f"{ref}-{seat}")
                    for seat in range(cart.seats[ref])
                ]
                for ref, date in dates.find_all(cart.seats).items()
            },
            wants_offers="offers" in request.form,
            attendees={
                ref: [one_line(name) for name in request.form.getlist(f"names-{ref}")[:seats]]
                for ref, seats in cart.seats.items()
            },
        )

    @classmethod
    def remembered(cls, cart: CartCookie) -> Self:
        """Filled in from the cart's last order, so that a second try needs no typing."""
        if cart.order is None:
            return cls(visitor.signed_in_email() or "")
        attendees, answers = defaultdict(list), defaultdict(list)
        for line in cart.order.lines:
            if line.date:
                attendees[line.date.ref].append(line.attendee or "")
                answers[line.date.ref].append(line.answers)
        return cls(cart.order.email, cart.order.name or "", dict(attendees), dict(answers))

    @property
    def valid_email(self) -> str | None:
        try:
            return clean_email(self.email)
        except ValueError:
            return None

    def validate(self) -> bool:
        try:
            self.email = clean_email(self.email)
        except ValueError as error:
            self.errors["email"] = str(error) if self.email else "Enter your email address."
        typed = {"name": [self.name]} | {
            f"names-{ref}": names for ref, names in self.attendees.items()
        }
        for name, values in typed.items():
            if any(len(value) > NAME_LENGTH for value in values):
                self.errors[name] = f"A name can have up to {NAME_LENGTH} characters."
        return not self.errors

    def cart(self, cart: CartCookie, *, with_code: bool = True) -> Cart:
        items = [Item(product=slug) for slug in cart.products]
        for ref, seats in cart.seats.items():
            names, answers = self.attendees.get(ref, [])[:seats], self.answers.get(ref, [])[:seats]
            items.append(Item(None, ref, seats, tuple(names), tuple(answers)))
        return Cart(
            items,
            visitor.country(),
            visitor.opted_out(),
            cart.code if with_code else None,
            visitor.chosen_region(),
        )
