"""What a buyer types on the cart page. It is saved first, and checked afterwards."""

import re
from copy import deepcopy

from flask import request
from werkzeug.datastructures import MultiDict
from wtforms import BooleanField

from blueprints import fields, visitor
from blueprints.layout import shop
from blueprints.shop import consent
from blueprints.shop.billing_form import BillingForm
from blueprints.shop.questions import posted_answers, posted_choice
from gateways import clock
from rules.billing import Billing
from rules.emails import normalised
from rules.gifts import LONGEST_MESSAGE, Gift
from rules.language import gettext, lazy_gettext
from rules.products import Product
from rules.questions import unanswered
from rules.text import NAME_LENGTH, one_line
from services.checkout.saved_cart import Guest, SavedCart
from services.customers import customers
from services.orders.quotes import Cart

_LONGEST_KEPT = 500


class CheckoutForm(BillingForm):
    email = fields.Email(lazy_gettext("Email"), required=True)
    name = fields.Text(lazy_gettext("Your name"))
    code = fields.Text(lazy_gettext("Gift card, discount or credit code"))
    # A gift card is typed in `code`. This field only shows its errors.
    gift_card = fields.Text(lazy_gettext("Gift card"))
    offers = BooleanField(lazy_gettext("If I do not buy today, email me offers"))

    def __init__(self, cart: SavedCart) -> None:
        kept = {
            "email": cart.email or visitor.signed_in_email() or "",
            "name": cart.name or customers.name_of(visitor.signed_in_email()) or "",
            **{name: cart.billing.get(name, "") for name in vars(Billing())},
            "code": cart.code,
            "offers": "y" if cart.wants_offers else "",
        }
        super().__init__(formdata=MultiDict(kept))
        self._cart = cart
        self.boxes = consent.boxes_for_cart(cart)
        # Each guest's problem, by their item's key in the cart and the number of their seat.
        self.guest_problems: dict[tuple[str, int], str] = {}

    def check(self) -> bool:
        for key, product in self._cart.chosen(shop()).items():
            for number, guest in enumerate(self._cart.guests_under(key)):
                if problem := _problem_with(guest, product):
                    self.guest_problems[key, number] = problem
        is_valid = self.validate()
        gives_seats = any(it.interval and it.classes for it in self._cart.chosen(shop()).values())
        if gives_seats and not self.name.data:
            self.add_problem("name", gettext("Give your name, which goes on your seats."))
        has_consent = all(box.given for box in self.boxes)
        return is_valid and has_consent and not (self.guest_problems or self.name.errors)

    def to_price(self) -> Cart:
        cart, who = self._cart, vars(visitor.whereabouts())
        holder = None if cart.keeps_credits else self.proven_email
        return Cart(
            cart.items(),
            code=cart.code,
            gift_card=cart.gift_card,
            credits_of=holder,
            by_visitor=True,
            **who,
        )

    @property
    def proven_email(self) -> str | None:
        """The email address in the form, if the visitor is signed in with it."""
        email = visitor.signed_in_email()
        return email if self.email.data == email else None


def _problem_with(guest: Guest, product: Product) -> str | None:
    if len(guest["name"]) > NAME_LENGTH:
        return gettext("Use at most %(most)d characters.", most=NAME_LENGTH)
    if product.kind.is_money:
        return Gift.of(guest["answers"]).problem(shop().day_of(clock.now()))
    if not product.kind.has_dates:
        return None
    if missing := unanswered(product.asked, guest["answers"]):
        return gettext(
            "Each seat needs an answer to “%(question)s”.", question=shop().as_asked(missing[0])
        )
    if not all(guest["answers"].get(waiver) for waiver in product.waivers):
        return gettext("Each seat needs its box ticked.")
    return None


def is_from_before_a_purchase(cart: SavedCart) -> bool:
    return request.form.get("after", cart.paid_order_id, type=int) != cart.paid_order_id


def keep_what_is_typed(cart: SavedCart) -> None:
    """Copy the posted fields into the cart.

    The page's script lists in `changed` the fields that were edited, and only those are copied, so
    that a stale tab undoes no others.
    """
    before = cart.email, cart.name, dict(cart.billing), deepcopy(cart.items())
    if _has_changed("email"):
        cart.email = normalised(_typed(request.form.get("email", cart.email)))
    if _has_changed("name"):
        cart.name = _typed(request.form.get("name", cart.name))
    for name in (name for name in vars(Billing()) if name in request.form and _has_changed(name)):
        lines = map(one_line, request.form[name][:_LONGEST_KEPT].splitlines())
        typed = cart.billing | {name: "\n".join(lines).strip()}
        cart.billing = {name: text for name, text in typed.items() if text}
    if _has_changed("offers"):
        cart.wants_offers = "offers" in request.form
    posted = consent.posted_ticks().items()
    ticks = cart.ticks | {
        it: digest for it, digest in posted if _has_changed(f"consent-{it}-[0-9a-f]{{12}}")
    }
    cart.ticks = {subject: digest for subject, digest in ticks.items() if digest}
    for key, product in cart.chosen(shop()).items():
        guests, names = cart.guests_under(key), request.form.getlist(f"names-{key}")
        for number, guest in enumerate(guests):
            prefix = f"{key}-{number}"
            if number < len(names):
                _keep_details(guest, product, prefix, names[number])
            if choice := posted_choice(product, prefix):
                _keep_choice(guest, product, prefix, *choice)
        cart.keep(key, guests)
    if cart.open_order and before != (cart.email, cart.name, cart.billing, cart.items()):
        cart.has_corrections = True


def _keep_choice(
    guest: Guest, product: Product, prefix: str, variant: str, ticked: list[str]
) -> None:
    if _has_changed(f"choice-{prefix}-variant"):
        guest["variant"] = variant
    guest["add_ons"] = [
        slug
        for slug in (each.slug for each in product.optional_add_ons)
        if slug
        in (ticked if _has_changed(f"choice-{prefix}-add-{slug}") else guest.get("add_ons", []))
    ]


def _keep_details(guest: Guest, product: Product, prefix: str, name: str) -> None:
    if _has_changed(f"names-{prefix}"):
        guest["name"] = _typed(name)
    if not _has_changed(f"{prefix}-.*"):
        return
    if product.kind.is_money:
        email, message, day = (request.form.get(f"{prefix}-{it}", "") for it in vars(Gift()))
        message = message.replace("\r\n", "\n").strip()[: 2 * LONGEST_MESSAGE]
        guest["answers"] = Gift(normalised(_typed(email)), message, _typed(day)).answers
    elif product.kind.has_dates:
        guest["answers"] = posted_answers(product.asked, product.waivers, prefix)


def _has_changed(ids: str) -> bool:
    """`ids` is a pattern of fields' ids. With scripts off, every field counts as changed."""
    changed = request.form.get("changed")
    return changed is None or any(re.fullmatch(ids, each) for each in changed.split())


def _typed(text: str) -> str:
    return one_line(text)[:_LONGEST_KEPT]
