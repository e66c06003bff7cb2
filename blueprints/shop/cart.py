"""The cart page, and changes to the cart. Each change ends in a redirect, so Back is safe."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.answers import not_done
from blueprints.layout import shop
from blueprints.member_view import MembershipView
from blueprints.shop import price_notice, stale_cart
from blueprints.shop.account import ask_to_sign_in
from blueprints.shop.checkout_form import (
    CheckoutForm,
    is_from_before_a_purchase,
    keep_what_is_typed,
)
from blueprints.shop.country import with_chosen_prices
from models import Order
from models.states import OrderState
from rules.actors import BUYER
from rules.errors import CodeUnavailable, GiftCardUnavailable, Invalid, NotFound, UpstreamError
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.language import gettext
from rules.products import DEFAULT_VARIANT
from rules.quote import Quote
from services.catalogue import dates
from services.checkout import checkout, new_orders
from services.checkout.saved_cart import SavedCart, key_of
from services.context import settings
from services.customers import purchases
from services.grants import member_seats, member_terms, membership_state
from services.orders import fair_share, quotes
from services.orders.quotes import Priced
from services.payments import explanations, sessions

blueprint = Blueprint("cart", __name__)


@blueprint.get("/cart")
def page() -> str:
    cart, browser = visitor.cart(), visitor.known_browser()
    left, own = stale_cart.tidy(cart), checkout.own_order(browser, cart.order)
    form = CheckoutForm(cart)
    if has_pressed_pay := "check" in request.args:
        form.check()
    priced = priced_for(form) if cart.size else None
    quote = priced.quote if priced else None
    wanted, held_until = dates.find_all(cart.seats), None
    if cart.order:
        held_until = fair_share.end_of_earlier_hold(browser, own, [d.id for d in wanted.values()])
    return render_template(
        "shop/cart.html",
        cart=cart,
        form=form,
        has_pressed_pay=has_pressed_pay,
        quote=quote,
        notice=quote and _notice_about(quote),
        shortages=list(new_orders.shortages(priced, own)) if priced else [],
        dates=wanted,
        key_of=key_of,
        held_until=held_until,
        own=own,
        owned=purchases.owned(visitor.signed_in_email(), browser) if cart.products else [],
        left=left,
        **_about_credits(form, priced, own),
        **_about_joining(form, quote),
        advice=explanations.after_decline(own),
        hold_minutes=max(1, int(settings().hold_seconds // 60)),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )


def _about_credits(form: CheckoutForm, priced: Priced | None, own: Order | None) -> dict[str, Any]:
    """`unused` are their own that this cart could take, but does not."""
    email, unused, reasons = visitor.signed_in_email(), [], []
    if priced and email and priced.quote.seats:
        unused = quotes.unused_credits(priced, email, own)
        to_pay = [it for it in priced.quote.units if it.date and it not in priced.quote.by_credit]
        on = dict.fromkeys(priced.dates_by_ref[seat.date or ""][0] for seat in to_pay)
        reasons = [member_seats.why_not(email, date) for date in on]
    return {
        "why_not_covered": next(filter(None, reasons), None),
        "unused_credits": unused,
        "is_own_address": bool(form.proven_email),
    }


def _about_joining(form: CheckoutForm, quote: Quote | None) -> dict[str, Any]:
    if not (quote and (unit := quote.membership)):
        return {"joining": [], "memberships": [], "has_it": None}
    later, methods = quote.list_amounts[unit], quote.methods if quote.due else []
    theirs = list(map(MembershipView, membership_state.held_by(form.proven_email or "")))
    return {
        "joining": member_terms.before_joining(
            unit.product, later, quote.currency, quote.card_countries, methods
        ),
        "memberships": theirs,
        "has_it": next((it for it in theirs if it.row.is_of(unit.product.slug)), None),
    }


def _notice_about(quote: Quote) -> price_notice.Notice:
    visitor.browsing(shop())  # a buy link leads straight here
    is_regional = all(unit.product.regional for unit in quote.prices)
    to_pay = (price for unit, price in quote.prices.items() if unit not in quote.by_credit)
    prices = list(to_pay) if is_regional else []
    return price_notice.about(shop(), visitor.whereabouts(), prices)


def priced_for(form: CheckoutForm) -> Priced | None:
    """What stands in its way is put on the form."""
    own = checkout.own_order(visitor.known_browser(), visitor.cart().order)
    cart, email = form.to_price(), form.email.data
    is_theirs = bool(form.proven_email)
    while True:
        try:
            return quotes.price(cart, email=email, own_order=own, checks_history=is_theirs)
        except GiftCardUnavailable as error:
            form.add_problem("gift_card", str(error))
            cart = replace(cart, gift_card=None)
        except CodeUnavailable as error:
            form.add_problem("code", str(error))
            cart = replace(cart, code=None)
        except (Invalid, NotFound) as error:
            form.add_problem("", str(error))
            return None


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
    """The cart page puts right one that is not on sale."""
    if slug := request.values.get("variant", otherwise):
        guests = visitor.cart().guests_under(key)
        visitor.cart().keep(key, [guest | {"variant": slug[:100]} for guest in guests])


@blueprint.post("/cart/typed")
def keep_typing() -> ResponseReturnValue:
    """The page sends this as the buyer types. A code waits for its button."""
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
    """Its open payment page would be paid with the old details, so that is closed."""
    had_some = cart.has_corrections
    keep_what_is_typed(cart)
    visitor.save_cart()
    if cart.open_order and cart.has_corrections and not had_some:
        with suppress(UpstreamError):  # the sweep goes on trying
            sessions.close_page(cart.open_order, BUYER)


def give_up_unwanted_hold(cart: SavedCart) -> None:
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
