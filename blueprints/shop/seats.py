"""What a buyer can do to a seat from the order page."""

from datetime import timedelta

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.shop.orders import order_at
from blueprints.shop.questions import save_posted_answers
from gateways import clock
from models import Line, Order
from rules.actors import BUYER
from rules.errors import NotFound
from rules.language import gettext
from services import limits
from services.catalogue import dates
from services.classes import moves
from services.orders import details
from services.payments import returns

blueprint = Blueprint("seats", __name__, url_prefix="/orders/<token>")


@blueprint.before_request
def _limit_changes() -> None:
    """Changes are rate-limited, since each adds to the timeline and a move sends an email."""
    if forms.is_posted():
        limits.spend(limits.CHANGES_TO_ORDER.on((request.view_args or {})["token"]))


@blueprint.post("/passes/<code>/name")
def name(token: str, code: str) -> ResponseReturnValue:
    (form := forms.NameForm()).require_valid()
    details.rename(pass_of(order_at(token), code), form.name.data, BUYER)
    return _to_order(token, gettext("The name is saved."))


@blueprint.post("/answers")
def answer(token: str) -> ResponseReturnValue:
    save_posted_answers(order_at(token))
    return _to_order(token, gettext("Your answers are saved."))


@blueprint.route("/passes/<code>/change", methods=["GET", "POST"])
def change(token: str, code: str) -> ResponseReturnValue:
    line = pass_of(order_at(token), code)
    form = forms.MoveForm()
    with form.answering():
        if forms.is_posted() and "cancel" in request.form:
            moves.cancel_own(line)
            return _to_order(token, gettext("The seat is cancelled."))
        if forms.is_posted():
            moves.move(line, dates.get(form.chosen()), BUYER)
            return _to_order(token, gettext("The seat is moved."))
    form.date.choices = {
        date.ref: _describe(date, line) for date in moves.choices(line) if date.free and date.left
    }
    return form.page(
        "shop/change_seat.html",
        line=line,
        allowed=moves.is_in_window(line),
        planned=returns.plan(line.order, [line], as_credit=line.order.cancel_gives == "credit"),
    )


def _describe(date: dates.Availability, line: Line) -> str:
    text = date.when_and_where(shop())
    is_final = date.starts_at - timedelta(hours=line.order.cancel_hours or 0) <= clock.now()
    return gettext("%(date)s. That is too close to change again.", date=text) if is_final else text


def pass_of(order: Order, code: str) -> Line:
    if not (found := [line for line in order.passes if line.pass_code == code]):
        raise NotFound(gettext("This order has no such pass."))
    return found[0]


def _to_order(token: str, message: str) -> Response:
    return done(message, url_for("orders.page", token=token))
