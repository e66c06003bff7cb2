"""An order's own page. Anyone who has the token in its URL can open it."""

from functools import partial

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from werkzeug.wrappers import Response

from blueprints import forms, languages, visitor
from blueprints.answers import not_done
from blueprints.layout import shop
from blueprints.member_view import MembershipView
from blueprints.shop.cart import give_up_unwanted_hold
from blueprints.shop.checkout import pay_again
from gateways import clock
from models import Order
from models.orders import Channel
from rules.actors import BUYER
from rules.errors import NotFound
from rules.language import gettext
from rules.money import show
from rules.wording import listed
from services.catalogue import files
from services.checkout import carts, checkout, second_tries, successors
from services.classes import moves
from services.grants import member_terms
from services.mail import calendars
from services.orders import orders
from services.payments import explanations, stages
from services.payments.stages import Stage

blueprint = Blueprint("orders", __name__, url_prefix="/orders/<token>")

_OPENED_BY_ITS_TOKEN = ("/orders/<token>", "/pay/<token>")


@blueprint.before_app_request
def _follow_its_language() -> None:
    """Every page under an order's token is in the order's language, whichever blueprint has it."""
    is_an_orders = request.url_rule and request.url_rule.rule.startswith(_OPENED_BY_ITS_TOKEN)
    if is_an_orders and (order := visitor.order_with((request.view_args or {})["token"])):
        languages.follow(order.language)


def order_at(token: str) -> Order:
    return orders.required(visitor.order_with(token))


@blueprint.get("")
def page(token: str) -> ResponseReturnValue:
    order = order_at(token)
    if "returned" in request.args:
        stages.buyer_is_looking(order, back_from_stripe=True)
        return redirect(url_for(".page", token=token), 303)
    if not htmx_request.htmx:
        stages.buyer_is_looking(order, back_from_stripe=False)
    elif request.args.get("seen") == _version(order):
        return "", 204  # nothing is swapped, so the buyer keeps their focus
    return render_order(order)


def render_order(order: Order) -> str:
    later = successors.successor_of(order)
    is_their_offer = order.is_offer and order.email == visitor.signed_in_email()
    return render_template(
        "shop/_order.html" if htmx_request.htmx else "shop/order.html",
        order=order,
        stage=stages.stage_of(order),
        final=stages.is_final(order),
        version=partial(_version, order),
        explain=explanations,
        can_change=moves.is_in_window,
        files=files.for_order(order),
        usable_lines=order.usable_lines(clock.now()),
        member=MembershipView(order.membership)
        if order.opens_membership and order.membership
        else None,
        joining=_terms_of_joining(order),
        with_credits=is_their_offer and second_tries.with_credits(order),
        later=later,
        may_see_later=later and _may_see(later, order),
        offer=second_tries.offer_after_refusal(order, visitor.country()),
    )


@blueprint.app_template_global()
def any_of_the_products(slugs: list[str]) -> str:
    return listed((shop().products[slug].name for slug in slugs), "or")


def _terms_of_joining(order: Order) -> list[str]:
    if order.membership_id or not (line := order.period_line):
        return []
    product, methods = shop().products[line.product.slug], order.methods if order.due else []
    later = line.terms["renews_for"], order.currency
    return member_terms.before_joining(product, *later, order.required_countries, methods)


def _may_see(later: Order, order: Order) -> bool:
    """Whether the page may link to the order that replaced this one.

    A stranger may have the old order's link, if its email address was mistyped.
    """
    is_same_link = order.channel is later.channel is Channel.LINK and order.email == later.email
    is_same_link = is_same_link and orders.latest_try(order) is later
    is_this_browsers = bool(later.browser) and later.browser == visitor.known_browser()
    return is_same_link or is_this_browsers or later.email == visitor.signed_in_email()


@blueprint.post("/pay")
def pay(token: str) -> ResponseReturnValue:
    return pay_again(order_at(token))


@blueprint.post("/cancel")
def cancel(token: str) -> ResponseReturnValue:
    checkout.withdraw(order_at(token), BUYER)
    return redirect(url_for(".page", token=token), 303)


@blueprint.route("/again", methods=["GET", "POST"])
def again(token: str) -> ResponseReturnValue:
    """Fill the cart with what can still be had of this order. Nothing is held."""
    order, cart = order_at(token), visitor.cart()
    is_over = stages.stage_of(order) in (Stage.LAPSED, Stage.CANCELLED)
    later = successors.successor_of(order)
    if not is_over or (later and order.wants & later.wants):
        return redirect(url_for(".page", token=token), 303)
    is_another_cart = cart.has_more_than(order) or (cart.size and cart.order is not order)
    if is_another_cart and not forms.is_posted():
        return render_template("shop/again.html", order=order, cart=cart)
    if "replace" in request.form:
        cart.products, cart.seats = [], {}
        cart.guests = cart.guests if cart.order is order else {}
    is_whole = carts.refill(cart, order)
    visitor.save_cart()
    give_up_unwanted_hold(cart)
    if not cart.size:
        return not_done(
            gettext("Those seats have gone. Here is what else is on."),
            _in_the_same_language("pricing.page"),
        )
    if not is_whole:
        flash(gettext("Some of those seats have gone. Your cart has what is left."))
    response = redirect(_in_the_same_language("cart.page"), 303)
    return _priced_for_its_card(order, response) if request.args.get("card") else response


def _in_the_same_language(endpoint: str) -> str:
    """A URL that names the language, since that page would otherwise follow the browser's."""
    return url_for(endpoint, lang=languages.for_links())


def _priced_for_its_card(refused: Order, response: Response) -> Response:
    if (offer := second_tries.offer_after_refusal(refused, visitor.country())) is None:
        return response
    emailed = second_tries.offer_after_refusal(refused, refused.country)
    if emailed and emailed.quote.region is not offer.quote.region:
        total = show(offer.quote.total, offer.quote.currency)
        flash(
            gettext(
                "You are in another country than when you ordered, "
                "and here it comes to %(amount)s.",
                amount=total,
            )
        )
    if offer.cart.opted_out:
        return visitor.opt_out(response)
    visitor.name_card(offer.cart.card_from, was_seen=True)
    return visitor.opt_in(response)


@blueprint.get("/classes.ics")
def calendar(token: str) -> Response:
    if not (order := order_at(token)).passes:
        raise NotFound(gettext("This order has no classes to put in a calendar."))
    return Response(calendars.for_download(order), mimetype="text/calendar")


def _version(order: Order) -> str:
    """Changes whenever the page would."""
    stage = stages.stage_of(order), stages.is_final(order)
    return forms.version_of((stage, len(order.timeline), order.next_step_url))
