"""An order's own page. Its token is all that a buyer needs."""

import hashlib
from collections import Counter
from functools import partial

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.shop.checkout import pay_again
from models import Order
from rules.actors import BUYER
from rules.errors import NotFound
from rules.quote import MOST_ITEMS, MOST_SEATS_FOR_VISITORS
from services.catalogue import dates, files
from services.checkout import checkout
from services.classes import moves
from services.mail import calendars
from services.orders import orders
from services.payments import explanations, stages
from services.payments.stages import Stage

blueprint = Blueprint("orders", __name__, url_prefix="/orders/<token>")


@blueprint.get("")
def page(token: str) -> ResponseReturnValue:
    order = visitor.order_with(token) or orders.by_token(token)
    if "returned" in request.args:
        stages.buyer_is_looking(order, back_from_stripe=True)
        return redirect(url_for(".page", token=token), 303)
    if not htmx_request.htmx:
        stages.buyer_is_looking(order, back_from_stripe=False)
    elif request.args.get("seen") == _version(order):
        return "", 204  # nothing is swapped, so the buyer keeps their focus
    return render_order(order)


def render_order(order: Order) -> str:
    return render_template(
        "shop/_order.html" if htmx_request.htmx else "shop/order.html",
        order=order,
        stage=stages.stage_of(order),
        final=stages.is_final(order),
        version=partial(_version, order),
        explain=explanations,
        can_change=moves.is_in_window,
        files=files.for_order(order),
    )


@blueprint.post("/pay")
def pay(token: str) -> ResponseReturnValue:
    return pay_again(orders.by_token(token))


@blueprint.post("/cancel")
def cancel(token: str) -> ResponseReturnValue:
    checkout.withdraw(orders.by_token(token), BUYER)
    return redirect(url_for(".page", token=token), 303)


@blueprint.get("/again")
def again(token: str) -> ResponseReturnValue:
    """Fill the cart with what can still be had of this order. Nothing is held."""
    order = orders.by_token(token)
    if stages.stage_of(order) not in (Stage.LAPSED, Stage.CANCELLED):
        return redirect(url_for(".page", token=token), 303)
    products = [line.product.slug for line in order.lines if not line.date]
    cart = CartCookie(products[:MOST_ITEMS], order=order)
    cart.code = order.reservation.code.code if order.reservation else ""
    wanted = Counter(line.date.ref for line in order.lines if line.date)
    left = {date.ref: date.left for date in dates.upcoming_among(wanted)}
    for ref, seats in wanted.items():
        room = MOST_SEATS_FOR_VISITORS - sum(cart.seats.values())
        cart.set_seats(ref, min(seats, left.get(ref, 0), room))
    cart.save()
    if not cart.size:
        flash("Those seats have gone. Here is what else is on.")
        return redirect(url_for("pricing.page"), 303)
    if cart.seats != wanted:
        flash("Some of those seats have gone. Your cart has what is left.")
    return redirect(url_for("cart.page"), 303)


@blueprint.get("/classes.ics")
def calendar(token: str) -> Response:
    if not (order := orders.by_token(token)).passes:
        raise NotFound("This order has no classes to put in a calendar.")
    return Response(calendars.for_download(order), mimetype="text/calendar")


def _version(order: Order) -> str:
    """Changes whenever the page would."""
    state = stages.stage_of(order), stages.is_final(order), len(order.timeline)
    return hashlib.sha256(repr((state, order.next_step_url)).encode()).hexdigest()[:12]
