"""One order: its timeline, and what staff can do to it."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.answers import done, not_done
from blueprints.staff.access import actor, back, back_with_problem
from blueprints.staff.selling import named_way
from models import Line, Order
from models.payments import BY_HAND
from models.states import OrderState
from rules.errors import Invalid, OrderClosed
from rules.money import show
from services.checkout import bookings, checkout, corrections
from services.classes import rosters
from services.grants import gift_cards
from services.mail import unsent
from services.orders import orders
from services.payments import disputes, matching, repairs, returns
from services.payments.repairs import Remedy
from services.payments.returns import Return
from services.upkeep import order_concerns

blueprint = Blueprint("order", __name__, url_prefix="/orders/<order_id>")

_DONE = {
    Remedy.THROUGH_STRIPE: "We are asking Stripe for the refund.",
    Remedy.BY_HAND: "It is recorded as paid back.",
    Remedy.WAIVE: "The shop keeps that money.",
}


@blueprint.route("", methods=["GET", "POST"])
def page(order_id: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    form = forms.EmailForm(email=order.email)
    with form.answering():
        if form.validate_on_submit():
            form.ask_first(corrections.consequences(order, form.email.data), "Correct it, and send")
            if not corrections.resend(order, form.email.data, actor()):
                return not_done("It was sent a moment ago. Try again in a minute.", _url_of(order))
            return done(f"It is on its way to {order.email}.", _url_of(order), sends_mail=True)
    return form.page(
        "staff/order.html",
        order=order,
        link=orders.link_of(order),
        gift_card=gift_cards.that_paid(order),
        news_of_dispute=disputes.news_of,
        repairs=repairs,
        ways_by_hand=BY_HAND,
        news_of_unmatched=matching.news_of,
        returnable=returns.returnable(order, actor()),
        unsent=unsent.of(order),
        unfinished=order_concerns.unfinished_for(order),
    )


@blueprint.get("/refund")
def preview_refund(order_id: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    lines = _chosen(order)
    if not lines:
        return not_done("Tick what to refund first.", _url_of(order))
    try:
        returns.require_no_open_dispute(order)
    except Invalid as error:
        return not_done(str(error), _url_of(order))
    seats = [line for line in lines if not (line.is_add_on and line.parent in lines)]
    return render_template(
        "staff/refund.html",
        order=order,
        planned=returns.plan(order, lines, as_credit=False),
        has_come=rosters.has_come,
        creditable=returns.plan(order, lines, as_credit=True).exchanged == seats,
    )


@blueprint.post("/refund")
def refund(order_id: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if not (lines := _chosen(order)):
        return not_done("That has been refunded already.", _url_of(order))
    made = returns.refund(
        order,
        [line.id for line in lines],
        actor(),
        expected=request.form.get("amount", type=int),
        as_credit="credit" in request.form,
    )
    return done(_news_of(made, order), _url_of(order))


def _news_of(made: Return, order: Order) -> str:
    if made.exchanged:
        return "The credit is given." + (" Its add-ons are refunded." if made.to_send else "")
    on_card = show(made.to_gift_card, order.currency)
    also = f" {on_card} has gone back to the gift card." if made.to_gift_card else ""
    if made.is_stuck:
        also = f" {on_card} cannot go back to the gift card."
    if made.to_send and order.owed:
        return f"That is no longer valid. The buyer is owed their money.{also}"
    if rest := made.to_send - made.to_gift_card:
        amount = show(rest, order.currency)
        return f"That is no longer valid, and we are asking Stripe to refund {amount}.{also}"
    if also:
        return f"That is no longer valid.{also}"
    return "That is no longer valid. No money is sent."


@blueprint.post("/cancel")
def cancel(order_id: str) -> ResponseReturnValue:
    checkout.withdraw(order := orders.by_id(order_id), actor())
    if order.state is not OrderState.CANCELLED:
        raise OrderClosed(f"{order_id} has been paid, or its payment is on its way, so it stands.")
    return back(f"{order_id} is cancelled, and what it held is free again.")


@blueprint.post("/paid/<how>")
def take_by_hand(order_id: str, how: str) -> ResponseReturnValue:
    bookings.take_by_hand(orders.by_id(order_id), way := named_way(how), actor())
    return back(f"Paid {way.how}. Its payment page no longer works.")


@blueprint.post("/check")
def check(order_id: str) -> ResponseReturnValue:
    repairs.try_again(order := orders.by_id(order_id), actor())
    if unsent.of(order) or order_concerns.unfinished_for(order):
        return back_with_problem(
            "What is unfinished is being tried again, and is listed until it is done."
        )
    if not any(attempt.reached_stripe for attempt in order.attempts):
        return back("Stripe has no part in this order, and nothing is unfinished.")
    return back("The order is up to date with Stripe.")


@blueprint.post("/refunds/<id:refund_id>/<remedy>")
def apply_remedy(order_id: str, refund_id: int, remedy: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if remedy not in _DONE or not repairs.apply_remedy(order, refund_id, Remedy(remedy), actor()):
        return not_done("That refund has just changed. Please look again.", _url_of(order))
    return back(_DONE[Remedy(remedy)])


@blueprint.post("/overpayment")
def note_overpayment(order_id: str) -> ResponseReturnValue:
    repairs.note_overpayment(orders.by_id(order_id), actor())
    return back("That is off the list.")


@blueprint.post("/goodwill/<int:amount>")
def accept_as_goodwill(order_id: str, amount: int) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if not matching.accept_as_goodwill(order, amount, actor()):
        return not_done("That amount has just changed. Please look again.", _url_of(order))
    return back("Nothing ends. That money counts towards any later refund.")


@blueprint.post("/unsent-mail")
def drop_unsent_mail(order_id: str) -> ResponseReturnValue:
    unsent.drop(orders.by_id(order_id), actor())
    return back("That email is off the list, and will not be sent.")


@blueprint.post("/disputes/<id:dispute_id>/<status>")
def dismiss_dispute(order_id: str, dispute_id: int, status: str) -> ResponseReturnValue:
    order = orders.by_id(order_id)
    if not disputes.dismiss(order, dispute_id, status, actor()):
        return not_done("That dispute has just changed. Please look again.", _url_of(order))
    return back("The dispute is off the list, until it changes.")


def _chosen(order: Order) -> list[Line]:
    ticked = request.values.getlist("line", type=int)
    return [line for line in returns.returnable(order, actor()) if line.id in ticked]


def _url_of(order: Order) -> str:
    return url_for(".page", order_id=order.public_id)
