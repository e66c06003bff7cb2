"""Bookings that staff make: a payment link, paid by hand, or complimentary."""

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField

from blueprints import fields
from blueprints.answers import done, submission_key
from blueprints.layout import shop
from blueprints.staff.access import actor
from blueprints.staff.selling import SaleForm, way_by_hand, with_code
from models.orders import Channel
from models.payments import BY_HAND, PaymentKind
from rules.errors import invalid
from rules.items import MOST_ITEMS, MOST_SEATS, Item
from rules.products import Product
from rules.text import NAME_LENGTH, one_line
from services.catalogue import dates
from services.checkout import bookings
from services.checkout.saved_cart import item_for, items_on
from services.customers import customers
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.reports import lists as queries

blueprint = Blueprint("bookings", __name__)

_MOST_DATES = 1000
_PAYMENTS = {
    "link": "Email a payment link",
    **{str(way): f"Paid {how}" for way, how in BY_HAND.items()},
    "complimentary": "Complimentary",
}


@blueprint.app_template_global()
def booking_or_order() -> str:
    return "booking" if shop().has_classes else "order"


class BookingForm(SaleForm):
    # The quote checks whether it is still on sale.
    item = fields.Choice("For", validate_choice=False)
    name = fields.Text("Buyer’s name")
    email = fields.Email("Email")
    seats = fields.Whole("How many", (0, MOST_SEATS))
    names = fields.Lines("Names for the seats")
    payment = fields.Choice("Payment", choices=_PAYMENTS, default="link")
    region = fields.Choice("Prices", default="")
    own_price = fields.Amount("Own price for all of it")
    code = fields.Text("Discount code")
    gift_card = fields.Text("Gift card")
    waive = BooleanField("Waive the card check on a discounted price, in my name")

    def buyer(self) -> Buyer:
        if not (self.email.data or self.name.data):
            raise invalid("name", "Give a name or an email address.")
        return Buyer(
            self.email.data,
            Channel.LINK if self.payment.data == "link" else Channel.STAFF,
            self.name.data or customers.name_of(self.email.data),
            request_key=f"staff:{submission_key()}",
            check_waived_by=actor().name if self.waive.data else None,
        )

    def cart(self) -> Cart:
        is_free = self.payment.data == "complimentary"
        price, currency = self.own_price.data, self.own_price.currency
        cart = Cart(
            self._items(),
            region=self.region.data,
            by_staff=True,
            complimentary=is_free,
            paid_by=way_by_hand(self.payment.data) or PaymentKind.CASH,
            own_price=None if price is None else fields.in_minor_units(self.own_price, currency),
            credits_of=self.whose_credits(),
            gift_card=self.gift_card.data or None,
        )
        return with_code(cart, self.code.data)

    def _items(self) -> list[Item]:
        kind, _, key = (self.item.data or "").partition(":")
        if not key:
            raise invalid("item", "Choose what it is for.")
        guests = self.guests(names := [one_line(name) for name in self.names.data])
        if kind == "date":
            if len(names) > len(guests) or any(len(name) > NAME_LENGTH for name in names):
                longest = f"of up to {NAME_LENGTH} characters"
                raise invalid("names", f"Give at most one name for each seat, {longest}.")
            return items_on(key, guests)
        if names:
            raise invalid("names", "This has no seats, so it takes no names.")
        if self.product and len(guests) > 1 and self.product.one_is_enough:
            raise invalid("seats", f"One copy of {self.product.name} is all that a buyer needs.")
        if len(guests) > MOST_ITEMS:
            raise invalid("seats", f"One order can have at most {MOST_ITEMS}.")
        return [item_for(key, guest) for guest in guests]


@blueprint.route("/orders/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    item = request.form.get("item", request.args.get("item", ""))
    form = BookingForm.of(product := _product_of(item), None, item=item)
    region = shop().every_region.get(form.region.data) if product and product.regional else None
    form.own_price.currency = (region or shop().standard).currency
    form.item.choices = {"": "Choose…"} | _on_sale()
    form.region.choices = {"": "Standard"} | {
        slug: it.name for slug, it in shop().every_region.items() if it is not shop().standard
    }
    with form.answering():
        if form.validate_on_submit():
            cart, buyer = form.cart(), form.buyer()
            form.ask_to_pay(cart, by_hand=form.payment.data in BY_HAND)
            order = bookings.book(cart, buyer, actor())
            url = url_for("staff.order.page", order_id=order.public_id)
            if order.paid_at:
                return done(f"The {booking_or_order()} is made.", url, sends_mail=bool(order.email))
            if not order.email:
                return done("The link is made. With no address to send it to, copy it below.", url)
            return done(f"The link is on its way to {order.email}.", url, sends_mail=True)
    return form.page("staff/booking_form.html")


def _product_of(item: str) -> Product | None:
    kind, _, key = item.partition(":")
    date = dates.find_all([key]).get(key) if kind == "date" else None
    return shop().products.get(date.product.slug if date else key)


def _on_sale() -> dict[str, str]:
    products = {each.slug: each for each in shop().on_sale}
    dated = {
        f"date:{date.ref}": (
            f"{products[date.product].name}, {shop().briefly(date.starts_at)} ({date.left} left)"
        )
        for date in queries.class_dates("", view="")[:_MOST_DATES]
        if date.product in products and not date.cancelled_at
    }
    others = (each for each in products.values() if not each.kind.has_dates)
    return dated | {f"product:{each.slug}": each.name for each in others}
