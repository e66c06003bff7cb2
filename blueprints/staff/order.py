"""One order: its timeline, and what staff can do to it."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import forms
from blueprints.staff.access import actor, back
from models import Line, Order
from models.states import OrderState
from rules.errors import Invalid, OrderClosed
from services.checkout import bookings, checkout, corrections
from services.classes import rosters
from services.mail import unsent
from services.orders import orders
from services.payments import disputes, matching, repairs, returns
from services.payments.repairs import Remedy

blueprint = Blueprint("order", __name__, url_prefix="/orders/<order_id>")

_DONE = {
    Remedy.THROUGH_STRIPE: "The refund is asked for.",
    Remedy.BY_HAND: "It is recorded as paid back.",
    Remedy.WAIVE: "The shop keeps that money.",
}


@blueprint.route("", methods=["GET", "POST"])
def page(order_id: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    with forms.showing_problems():
        if forms.is_posted():
            corrections.resend(order, forms.read(forms.EmailForm).email, actor())
            return _to_order(order, f"It is on its way to {order.email}.")
    return forms.page(
        "staff/order.html",
        order=order,
        link=orders.link_of(order),
        news_of_dispute=disputes.news_of,
        repairs=repairs,
        news_of_unmatched=matching.news_of,
        returnable=returns.returnable(order, actor()),
        unsent=unsent.of(order),
    )


@blueprint.get("/refund")
def preview_refund(order_id: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    lines = _chosen(order)
    if not lines:
        return _to_order(order, "Tick what to refund first.", "problem")
    try:
        returns.require_no_open_dispute(order)
    except Invalid as error:
        return _to_order(order, str(error), "problem")
    return render_template(
        "staff/refund.html",
        order=order,
        planned=returns.plan(order, lines, as_credit=False),
        has_come=rosters.has_come,
        creditable=returns.plan(order, lines, as_credit=True).exchanged == lines,
    )


@blueprint.post("/refund")
def refund(order_id: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if not (lines := _chosen(order)):
        return _to_order(order, "That has been refunded already.", "problem")
    done = returns.refund(
        order,
        [line.id for line in lines],
        actor(),
        expected=request.form.get("amount", type=int),
        as_credit="credit" in request.form,
    )
    if done.exchanged:
        return _to_order(order, "The credit is given.")
    if done.to_send and order.owed:
        return _to_order(order, "That is no longer valid. The buyer is owed their money.")
    if done.to_send:
        return _to_order(order, "The refund is made.")
    return _to_order(order, "That is no longer valid. No money is sent.")


@blueprint.post("/cancel")
def cancel(order_id: str) -> ResponseReturnValue:
    checkout.withdraw(order := orders.by_id(order_id), actor())
    if order.state is not OrderState.CANCELLED:
        raise OrderClosed(f"{order_id} has been paid, or its payment is on its way, so it stands.")
    return back(f"{order_id} is cancelled, and what it held is free again.")


@blueprint.post("/cash")
def take_cash(order_id: str) -> ResponseReturnValue:
    bookings.take_cash(orders.by_id(order_id), actor())
    return back("Paid in cash. Its payment page no longer works.")


@blueprint.post("/check")
def check(order_id: str) -> ResponseReturnValue:
    repairs.try_again(orders.by_id(order_id), actor())
    return back("The order is up to date with Stripe.")


@blueprint.post("/refunds/<id:refund_id>/<remedy>")
def see_to_refund(order_id: str, refund_id: int, remedy: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if remedy not in _DONE or not repairs.see_to_refund(order, refund_id, Remedy(remedy), actor()):
        return _to_order(order, "That refund has just changed. Please look again.", "problem")
    return back(_DONE[Remedy(remedy)])


@blueprint.post("/overpayment")
def note_overpayment(order_id: str) -> ResponseReturnValue:
    repairs.note_overpayment(orders.by_id(order_id), actor())
    return back("That is off the list.")


@blueprint.post("/goodwill/<int:amount>")
def accept_as_goodwill(order_id: str, amount: int) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if not matching.accept_as_goodwill(order, amount, actor()):
        return _to_order(order, "That amount has just changed. Please look again.", "problem")
    return back("Nothing ends. That money counts towards any later refund.")


@blueprint.post("/unsent-mail")
def drop_unsent_mail(order_id: str) -> ResponseReturnValue:
    unsent.drop(orders.by_id(order_id), actor())
    return back("That email is off the list, and will not be sent.")


@blueprint.post("/disputes/<id:dispute_id>/<status>")
def dismiss_dispute(order_id: str, dispute_id: int, status: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if not disputes.dismiss(order, dispute_id, status, actor()):
        return _to_order(order, "That dispute has just changed. Please look again.", "problem")
    return back("The dispute is off the list, until it changes.")


def _chosen(order: Order) -> list[Line]:
    ticked = request.values.getlist("line", type=int)
    return [line for line in returns.returnable(order, actor()) if line.id in ticked]


def _to_order(order: Order, message: str, kind: str = "done") -> Response:
    flash(message, kind)
    return redirect(url_for(".page", order_id=order.public_id), 303)
