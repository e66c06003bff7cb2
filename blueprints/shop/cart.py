"""The cart page, and changes to the cart."""

from collections import Counter
from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.errors import STATUSES
from blueprints.layout import shop
from blueprints.shop.checkout_form import CheckoutForm
from models import Order
from models.states import SeatState
from rules.errors import CodeUnavailable, Invalid, NotFound, ShopError
from rules.quote import MOST_SEATS_FOR_VISITORS
from services.catalogue import dates
from services.checkout import checkout
from services.context import settings
from services.customers import purchases
from services.orders import fair_share, quotes
from services.payments import explanations

blueprint = Blueprint("cart", __name__)


@blueprint.get("/cart")
def page() -> ResponseReturnValue:
    cart = CartCookie.load()
    return show(cart, CheckoutForm.remembered(cart))


@blueprint.post("/cart/add")
def add() -> ResponseReturnValue:
    cart = CartCookie.load()
    try:
        if ref := request.form.get("date"):
            cart.set_seats(_first_date(ref), _seats_wanted())
        else:
            cart.add_product(_undated(request.form.get("product", "")))
    except Invalid as error:
        flash(str(error))
    cart.save()
    return redirect(url_for(".page"), 303)


@blueprint.get("/buy/<name>")
def buy(name: str) -> ResponseReturnValue:
    """A plain link for another site or an email. It fills the cart, and holds nothing."""
    cart, product = CartCookie.load(), shop().products.get(name)
    cart.enter_code(request.args.get("code") or cart.code)
    destination = url_for(".page")
    if product and product.kind.has_dates:
        destination = url_for("pricing.product", slug=name)
    elif product:
        cart.add_product(name)
    else:
        cart.set_seats(_first_date(name), _seats_wanted())
    cart.save()
    return redirect(destination, 303)


@blueprint.post("/cart")
def change() -> ResponseReturnValue:
    """These buttons are in the checkout form, so that what the buyer has typed comes back."""
    cart = CartCookie.load()
    form = CheckoutForm.posted(cart)
    cart.remove_product(request.form.get("remove_product", ""))
    cart.seats.pop(request.form.get("remove_date", ""), None)
    for button, step in (("more", 1), ("fewer", -1)):
        if (ref := request.form.get(button, "")) in cart.seats:
            with suppress(Invalid):
                cart.set_seats(ref, cart.seats[ref] + step)
    cart.save()
    return show(cart, form)


def show(
    cart: CartCookie, form: CheckoutForm, refusal: ShopError | None = None
) -> ResponseReturnValue:
    browser = visitor.known_browser()
    own = checkout.own_order(browser, cart.order)
    on_sale = {product.slug for product in shop().on_sale}
    left = _seats_left(list(cart.seats), on_sale, own) if cart.seats else {}
    _drop_what_is_off_sale(cart, on_sale, set(left))
    priced = None
    if cart.size:
        try:
            priced = quotes.price(form.cart(cart), email=form.valid_email, own_order=own)
        except CodeUnavailable as error:
            form.errors["code"] = str(error)
            priced = quotes.price(form.cart(cart, with_code=False))
        except Invalid as error:
            refusal = error
    wanted = dates.find_all(cart.seats)
    held_until = None
    if own or cart.order:
        held_until = fair_share.end_of_earlier_hold(browser, own, [d.id for d in wanted.values()])
    page = render_template(
        "shop/cart.html",
        cart=cart,
        form=form,
        quote=priced and priced.quote,
        dates=wanted,
        held_until=held_until,
        own=own,
        owned=purchases.owned(visitor.signed_in_email(), browser) if cart.products else [],
        left=left,
        advice=explanations.after_decline(own),
        refusal="" if isinstance(refusal, CodeUnavailable) and form.errors else str(refusal or ""),
        hold_minutes=max(1, int(settings().hold_seconds // 60)),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )
    return page, STATUSES[refusal.name] if refusal else 200


def _seats_left(refs: list[str], on_sale: set[str], own: Order | None) -> dict[str, int]:
    """For each of these dates that can be booked, counting the seats that this buyer holds."""
    own_seats = own.seats if own else []
    held = Counter(seat.date.ref for seat in own_seats if seat.state is SeatState.HELD)
    return {
        date.ref: date.left + held[date.ref]
        for date in dates.upcoming_among(refs)
        if date.product in on_sale
    }


def _drop_what_is_off_sale(cart: CartCookie, on_sale: set[str], bookable: set[str]) -> None:
    if not on_sale.issuperset(cart.products) or not bookable.issuperset(cart.seats):
        cart.products = [slug for slug in cart.products if slug in on_sale]
        cart.seats = {ref: seats for ref, seats in cart.seats.items() if ref in bookable}
        cart.save()
        flash("Something in your cart is no longer on sale, so we took it out.")


def _undated(slug: str) -> str:
    product = shop().products.get(slug)
    if product is None or product.kind.has_dates:
        raise NotFound("That product is not on sale.")
    return slug


def _seats_wanted() -> int:
    seats = request.values.get("seats", 0, type=int) if "seats" in request.values else 1
    if seats < 1:
        raise Invalid("Choose one seat or more.")
    return seats


def _first_date(ref: str) -> str:
    return dates.booked_together(dates.get(ref))[0].ref
