"""What the cart page shows: the cart's price, and whatever stands in the way of paying it."""

from dataclasses import replace
from typing import Any

from flask import render_template, request

from blueprints import visitor
from blueprints.layout import shop
from blueprints.member_view import MembershipView
from blueprints.shop import price_notice, stale_cart
from blueprints.shop.checkout_form import (
    CheckoutForm,
)
from models import Order
from rules.errors import CodeUnavailable, GiftCardUnavailable, Invalid, NotFound
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.quote import Quote
from services.catalogue import dates
from services.checkout import checkout, new_orders
from services.checkout.saved_cart import key_of
from services.context import settings
from services.customers import purchases
from services.grants import member_seats, member_terms, membership_state
from services.orders import fair_share, quotes
from services.orders.quotes import Priced
from services.payments import explanations


def render() -> str:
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
    """`unused_credits` are the visitor's own, which could pay for a seat here but are not used."""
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
    """Price the cart, or return None if it cannot be priced.

    A code or a gift card that cannot be used is left out, and its problem is put on the form.
    """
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
