"""The cart's routes. Each change ends in a redirect, so Back is safe."""

from contextlib import suppress

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.answers import not_done
from blueprints.layout import shop
from blueprints.shop import cart_page
from blueprints.shop.account import ask_to_sign_in
from blueprints.shop.checkout_form import (
    CheckoutForm,
    is_from_before_a_purchase,
    keep_what_is_typed,
)
from blueprints.shop.country import with_chosen_prices
from models.states import OrderState
from rules.actors import BUYER
from rules.errors import Invalid, NotFound, UpstreamError
from rules.language import gettext
from rules.products import DEFAULT_VARIANT
from services.catalogue import dates
from services.checkout import checkout
from services.checkout.saved_cart import SavedCart, key_of
from services.payments import sessions

blueprint = Blueprint("cart", __name__)


@blueprint.get("/cart")
def page() -> str:
    return cart_page.render()


@blueprint.post("/cart/add")
def add() -> Response:
    try:
        if ref := request.form.get("date"):
            _add_seats(ref)
        else:
            _add_product(_undated(request.form.get("product", "")))
    except (Invalid, NotFound) as error:
        flash(str(error))
    visitor.save_cart()
    return redirect(url_for(".page"), 303)


@blueprint.get("/buy/<name>")
def buy(name: str) -> Response:
    """A plain link for another site or an email. It fills the cart, and holds nothing."""
    cart, product = visitor.cart(), shop().products.get(name)
    visitor.enter_code(request.args.get("code") or cart.code)
    destination = url_for(".page")
    if product and product.kind.has_dates:
        destination = url_for("pricing.product", slug=name)
    elif product:
        _add_product(name)
    else:
        _add_seats(name)
    visitor.save_cart()
    return redirect(destination, 303)


def _add_product(slug: str) -> None:
    cart = visitor.cart()
    guest = cart.guest_for(slug)
    if slug in cart.products and (guest["name"] or guest["answers"]):
        flash(
            gettext(
                "Your cart has a gift card already, and takes one at a time. "
                "Pay for this one first."
            )
        )
        return
    cart.add_product(slug)
    _choose_variant(key_of(slug), DEFAULT_VARIANT if "variant" in guest else "")


def _add_seats(ref: str) -> None:
    visitor.cart().set_seats(first := _first_date(ref), _seats_wanted())
    _choose_variant(first)


def _choose_variant(key: str, otherwise: str = "") -> None:
    """The variant is not checked here, since the cart page replaces one that is not on sale."""
    if slug := request.values.get("variant", otherwise):
        guests = visitor.cart().guests_under(key)
        visitor.cart().keep(key, [guest | {"variant": slug[:100]} for guest in guests])


@blueprint.post("/cart/typed")
def keep_typing() -> ResponseReturnValue:
    """The page sends this as the buyer types. A code is applied only by its own button."""
    is_stale = is_from_before_a_purchase(cart := visitor.cart())
    if cart.size:
        _keep_corrections(cart)
    return "", 409 if is_stale else 204


@blueprint.post("/cart")
def change() -> Response:
    """Every button on the page is in the checkout form, so none loses what has been typed."""
    if is_from_before_a_purchase(cart := visitor.cart()):
        if cart.size and "changed" in request.form:
            _keep_corrections(cart)
        message = gettext(
            "An order has been paid since that page was opened. Here is your cart as it is now."
        )
        return not_done(message, url_for(".page"))
    _keep_corrections(cart)
    visitor.enter_code("" if "remove_code" in request.form else request.form.get("code", cart.code))
    if "remove_gift_card" in request.form:
        cart.gift_card = ""
    if "credits" in request.form:
        cart.keeps_credits = request.form["credits"] == "keep"
    cart.remove_product(request.form.get("remove_product", ""))
    # A button says how many there are to be, so sending it twice changes nothing more.
    ref, _, seats = request.form.get("set_seats", "").partition(" ")
    if ref in cart.seats:
        with suppress(Invalid, ValueError):
            cart.set_seats(ref, int(seats))
    visitor.save_cart()
    give_up_unwanted_hold(cart)
    if "sign_in" in request.form:
        form = CheckoutForm(cart)
        if not form.email.validate(form):
            return not_done(gettext("Give your email address first."), url_for(".page", check=1))
        return ask_to_sign_in(form.email.data, url_for(".page"))
    if "name_country" in request.form:
        return redirect(url_for("country.page", back=url_for(".page")), 303)
    response = redirect(url_for("pricing.page" if "add_more" in request.form else ".page"), 303)
    return with_chosen_prices(response) if "prices" in request.form else response


def _keep_corrections(cart: SavedCart) -> None:
    """Save what was typed, and close any open payment page, which has the old details."""
    had_some = cart.has_corrections
    keep_what_is_typed(cart)
    visitor.save_cart()
    if cart.open_order and cart.has_corrections and not had_some:
        with suppress(UpstreamError):  # the sweep goes on trying
            sessions.close_page(cart.open_order, BUYER)


def give_up_unwanted_hold(cart: SavedCart) -> None:
    """Cancel the cart's unpaid order, if the cart no longer has anything from it."""
    order = cart.open_order
    if order is None or cart.shares_with(order):
        return
    with suppress(UpstreamError):
        checkout.withdraw(order, BUYER)
    if order.tenders or order.awaits_bank:
        flash(
            gettext(
                "You had just paid for that, so order %(number)s stands. It is under Orders.",
                number=order.public_id,
            )
        )
    elif order.state is OrderState.PENDING and order.has_seats:
        until = shop().time(order.hold_until)
        flash(
            gettext("We could not free your seats yet. They stay held until %(time)s.", time=until)
        )


def _undated(slug: str) -> str:
    product = shop().products.get(slug)
    if product is None or product.kind.has_dates:
        raise NotFound(gettext("That product is not on sale."))
    return slug


def _seats_wanted() -> int:
    seats = request.values.get("seats", 0, type=int) if "seats" in request.values else 1
    if seats < 1:
        raise Invalid(gettext("Choose one seat or more."))
    return seats


def _first_date(ref: str) -> str:
    return dates.booked_together(dates.get(ref))[0].ref
