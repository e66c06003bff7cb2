"""Bookings that staff make: a payment link, cash, or complimentary."""

from collections import Counter

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField

from blueprints import fields, forms
from blueprints.answers import done, submission_key
from blueprints.layout import shop
from blueprints.staff.access import actor
from models.orders import Channel
from rules.errors import invalid
from rules.money import show
from rules.quote import MOST_ITEMS, MOST_SEATS, Item
from rules.text import NAME_LENGTH, one_line
from services.checkout import bookings
from services.orders import quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.reports import lists as queries

blueprint = Blueprint("bookings", __name__)

_MOST_DATES = 1000
_PAYMENTS = {
    "link": "Email a payment link",
    "cash": "Paid in cash",
    "complimentary": "Complimentary",
}


class BookingForm(forms.Form):
    # Whether it is still on sale is the quote's to say.
    item = fields.Choice("For", validate_choice=False)
    name = fields.Text("Buyer’s name")
    email = fields.Email("Email")
    seats = fields.Whole("How many", (1, MOST_SEATS), default=1)
    names = fields.Lines("Names for the seats")
    payment = fields.Choice("Payment", choices=_PAYMENTS, default="link")
    region = fields.Choice("Prices", default="")
    waive = BooleanField("Waive the card check on a discounted price, in my name")

    def buyer(self) -> Buyer:
        if not (self.email.data or self.name.data):
            raise invalid("name", "Give a name or an email address.")
        return Buyer(
            self.email.data,
            Channel.LINK if self.payment.data == "link" else Channel.STAFF,
            self.name.data or None,
            request_key=f"staff:{submission_key()}",
            check_waived_by=actor().name if self.waive.data else None,
        )

    def cart(self) -> Cart:
        is_free = self.payment.data == "complimentary"
        return Cart(self._items(), region=self.region.data, by_staff=True, complimentary=is_free)

    def _items(self) -> list[Item]:
        kind, _, key = (self.item.data or "").partition(":")
        number, names = self.seats.data, tuple(map(one_line, self.names.data))
        if not key:
            raise invalid("item", "Choose what it is for.")
        if kind == "date":
            if len(names) > number or any(len(name) > NAME_LENGTH for name in names):
                longest = f"of up to {NAME_LENGTH} characters"
                raise invalid("names", f"Give at most one name for each seat, {longest}.")
            return [Item(date=key, seats=number, names=names)]
        product = shop().products.get(key)
        if names:
            raise invalid("names", "This has no seats, so it takes no names.")
        if product and number > 1 and not product.kind.is_used_up:
            raise invalid("seats", f"One copy of {product.name} is all that a buyer needs.")
        if number > MOST_ITEMS:
            raise invalid("seats", f"One order can have at most {MOST_ITEMS}.")
        return [Item(product=key)] * number


@blueprint.route("/orders/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    form = BookingForm(item=request.args.get("item", ""))
    form.item.choices = {"": "Choose…"} | _on_sale()
    form.region.choices = {"": "Standard"} | {
        slug: it.name for slug, it in shop().every_region.items() if it is not shop().standard
    }
    with form.answering():
        if form.validate_on_submit():
            cart, buyer = form.cart(), form.buyer()
            ask_for_cash(form, cart if form.payment.data == "cash" else None)
            order = bookings.book(cart, buyer, actor())
            url = url_for("staff.order.page", order_id=order.public_id)
            if order.paid_at:
                return done("The booking is made.", url, sends_mail=bool(order.email))
            if not order.email:
                return done("The link is made. With no address to send it to, copy it below.", url)
            return done(f"The link is on its way to {order.email}.", url, sends_mail=True)
    return form.page("staff/booking_form.html")


def ask_for_cash(form: forms.Form, cart: Cart | None) -> None:
    """None if there is no cash to ask for, which must still be as it was when they agreed."""
    quote = cart and quotes.price(cart).quote
    if not (quote and quote.total):
        return form.ask_first([], "")
    total, counted = show(quote.total, quote.currency), Counter(u.product.name for u in quote.units)
    what = ", ".join(f"{number} × {name}" for name, number in counted.items())
    return form.ask_first([f"Take {total} in cash, for {what}."], f"I have taken {total}")


def _on_sale() -> dict[str, str]:
    products = {each.slug: each for each in shop().on_sale}
    dated = {
        f"date:{date.ref}": (
            f"{products[date.product].name}, {shop().briefly(date.starts_at)} ({date.left} left)"
        )
        for date in queries.class_dates("", past=False).slice(0, _MOST_DATES)
        if date.product in products and not date.cancelled_at
    }
    others = (each for each in products.values() if not each.kind.has_dates)
    return dated | {f"product:{each.slug}": each.name for each in others}
