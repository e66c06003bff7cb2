"""Bring a cart up to date with a catalogue that has changed since it was filled."""

from copy import deepcopy

from flask import flash

from blueprints import visitor
from blueprints.layout import shop
from gateways import clock
from rules.language import gettext
from rules.products import DEFAULT_VARIANT
from services.catalogue import dates
from services.checkout.saved_cart import SavedCart


def tidy(cart: SavedCart) -> dict[str, int]:
    """Take out what is no longer on sale. Returns how many seats the visitor can have, by date."""
    on_sale = {product.slug for product in shop().on_sale}
    for ref, date in dates.find_all(cart.seats).items():
        # A course is kept under its first date, which may have been moved or cancelled.
        if (first := dates.booked_together(date)[0].ref) != ref:
            cart.seats[first], cart.guests[first] = cart.seats.pop(ref), cart.guests.pop(ref, [])
    left = {
        date.ref: date.left + cart.held[date.ref]
        for date in (dates.upcoming_among(cart.seats) if cart.seats else [])
        if date.product in on_sale
    }
    if not on_sale.issuperset(cart.products) or left.keys() != cart.seats.keys():
        cart.products = [slug for slug in cart.products if slug in on_sale]
        for ref in cart.seats.keys() - left.keys():
            cart.set_seats(ref, 0)
        flash(gettext("Something in your cart is no longer on sale, so we took it out."))
    _tidy_choices(cart)
    if cart.stored:
        visitor.save_cart()
    return left


def _tidy_choices(cart: SavedCart) -> None:
    if not cart.guests:
        return
    for key, product in cart.chosen(shop()).items():
        variants = {each.slug for each in product.variants_on_sale(clock.now())}
        add_ons = {each.slug for each in product.add_ons}
        guests = cart.guests_under(key)
        before = deepcopy(guests)
        for guest in guests:
            if guest.get("variant", DEFAULT_VARIANT) not in variants:
                guest["variant"] = DEFAULT_VARIANT
            if not add_ons.issuperset(had := guest.get("add_ons", [])):
                guest["add_ons"] = [slug for slug in had if slug in add_ons]
        if guests != before:
            flash(
                gettext(
                    "What you chose for %(name)s is not on sale now. Please check its price.",
                    name=product.name,
                )
            )
