"""Payment links. Opening one changes nothing; only its button asks Stripe for a page."""

from collections.abc import Callable

from flask import Blueprint, redirect, request, url_for
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.answers import done, not_done
from blueprints.layout import shop
from blueprints.shop.account import ask_to_sign_in
from blueprints.shop.checkout import pay_again
from blueprints.shop.consent import save_posted_ticks
from blueprints.shop.orders import order_at, render_order
from blueprints.shop.questions import posted_choice, save_posted_answers
from models import Order
from models.states import OrderState
from rules.codes import clean_code
from rules.errors import Invalid, NotFound, ShopError
from rules.language import gettext
from services import limits
from services.checkout import carts, second_tries
from services.checkout.saved_cart import Choice

blueprint = Blueprint("links", __name__, url_prefix="/pay/<token>")


@blueprint.get("")
def page(token: str) -> str:
    return render_order(order_at(token))


@blueprint.post("")
def pay(token: str) -> Response:
    link = order_at(token)
    has_new_code = clean_code(request.form.get("code", link.code or "")) != (link.code or "")
    if link.is_offer and (has_new_code or _new_choices(link)):
        return use_code(token)  # the buyer changed something, and has not seen its price yet
    return pay_again(link)


@blueprint.post("/same-card")
def at_the_cards_price(token: str) -> Response:
    link = order_at(token)
    return _replace(link, second_tries.at_the_cards_price, gettext("Your card can pay this price."))


@blueprint.post("/code")
def use_code(token: str) -> Response:
    def apply(offer: Order) -> Order:
        if not offer.is_offer:
            raise NotFound(gettext("This link takes no code."))
        code, _ = carts.check_code(request.form.get("code", ""), visitor.asker())
        uses_credits = {"use": True, "keep": False}.get(request.form.get("credits", ""))
        if uses_credits and offer.email != visitor.signed_in_email():
            raise Invalid(gettext("Sign in first, to use your credits."))
        return second_tries.with_code(offer, code, _new_choices(offer), uses_credits=uses_credits)

    link = order_at(token)
    return _replace(
        link, apply, gettext("The price is changed. Nothing is booked until you finish below.")
    )


@blueprint.post("/sign-in")
def sign_in(token: str) -> Response:
    _keep_what_is_typed(link := order_at(token))
    if not (link.is_offer and link.email):
        raise NotFound(gettext("This link takes no credits."))
    return ask_to_sign_in(link.email, url_for(".page", token=token))


def _keep_what_is_typed(link: Order) -> None:
    if link.state is OrderState.PENDING:
        save_posted_answers(link)
        save_posted_ticks(link)


def _new_choices(offer: Order) -> dict[int, Choice]:
    found = {}
    for line in offer.main_lines:
        product, had = shop().products[line.product.slug], line.add_on_slugs(shop())
        optional = [each.slug for each in product.optional_add_ons if each.slug in had]
        choice = posted_choice(product, str(line.id))
        if choice and choice != (line.variant_slug(shop()), optional):
            found[line.id] = choice
    return found


def _replace(link: Order, change: Callable[[Order], Order], message: str) -> Response:
    try:
        limits.spend(limits.CHECKOUT_FROM_NETWORK.on(visitor.network_digest()))
        _keep_what_is_typed(link)
        new = change(link)
    except ShopError as error:
        back = url_for(".page", token=link.token, code=request.form.get("code"))
        return not_done(str(error), back)
    url = url_for(".page", token=new.token)
    return redirect(url, 303) if new is link else done(message, url)
