"""The visitor's cart. It lives in the signed session cookie, and holds nothing for them."""

from dataclasses import dataclass, field
from typing import Self

from flask import flash, session

from blueprints import visitor
from models import Order
from models.states import UNPAID, OrderState
from rules.codes import clean_code
from rules.errors import Invalid, Throttled
from rules.quote import MOST_ITEMS, MOST_SEATS_FOR_VISITORS
from services import limits
from services.grants import codes, credits

_LONGEST_CODE = 64


@dataclass
class CartCookie:
    products: list[str] = field(default_factory=list)
    seats: dict[str, int] = field(default_factory=dict)
    code: str = ""
    # The order that this cart last led to. It has the buyer's details, which a cookie should not.
    order: Order | None = None

    @classmethod
    def load(cls) -> Self:
        saved = session.get("cart", {})
        order = visitor.order_with(saved["order"]) if saved.get("order") else None
        cart = cls(
            list(saved.get("products", [])),
            dict(saved.get("seats", [])),
            saved.get("code", ""),
            order,
        )
        if order and _is_bought(order):
            cart._take_out(order)
        return cart

    def save(self) -> None:
        visitor.browser()  # named before any checkout, so that a double click is one buyer
        token = self.order.token if self.order else None
        seats = list(self.seats.items())  # a list keeps its order in the cookie
        session["cart"] = {
            "products": self.products,
            "seats": seats,
            "code": self.code,
            "order": token,
        }

    @property
    def size(self) -> int:
        return len(self.products) + sum(self.seats.values())

    def enter_code(self, text: str) -> None:
        """The only way that a code gets into a cart, so guesses are counted here."""
        code = clean_code(text)[:_LONGEST_CODE]
        if code and code != self.code:
            tries = (
                limits.WRONG_CODE_IN_BROWSER.on(visitor.browser()),
                limits.WRONG_CODE_FROM_NETWORK.on(visitor.network_digest()),
            )
            try:
                limits.spend(*tries)
            except Throttled as error:
                flash(f"We could not check that code. {error}")
                return
            if codes.find(code) or credits.find(code):
                limits.uncount(*tries)
        self.code = code

    def add_product(self, slug: str) -> None:
        if slug not in self.products:
            self._require_room()
            self.products.append(slug)

    def set_seats(self, ref: str, seats: int) -> None:
        others = sum(count for date, count in self.seats.items() if date != ref)
        if others + seats > MOST_SEATS_FOR_VISITORS:
            raise Invalid(f"One order can have at most {MOST_SEATS_FOR_VISITORS} seats.")
        if seats <= 0:
            self.seats.pop(ref, None)
            return
        if ref not in self.seats:
            self._require_room()
        self.seats[ref] = seats

    def remove_product(self, slug: str) -> None:
        self.products = [kept for kept in self.products if kept != slug]

    def _require_room(self) -> None:
        if len(self.products) + len(self.seats) >= MOST_ITEMS:
            raise Invalid(f"One order can have at most {MOST_ITEMS} items.")

    def _take_out(self, order: Order) -> None:
        for line in order.lines:
            if line.date:
                self.set_seats(line.date.ref, self.seats.get(line.date.ref, 0) - 1)
            else:
                self.remove_product(line.product.slug)
        if order.reservation and order.reservation.code.code == self.code:
            self.code = ""
        self.order = None
        self.save()
        session["last_order"] = order.token


def _is_bought(order: Order) -> bool:
    return order.awaits_bank if order.state in UNPAID else order.state is not OrderState.CANCELLED
