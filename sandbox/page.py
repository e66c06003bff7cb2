"""The hosted payment page."""

from decimal import Decimal

from babel.numbers import format_currency
from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue

from sandbox import balance, paying
from sandbox.errors import ApiError
from sandbox.methods import COUNTRY_CARDS, LISTED_CARDS, METHODS
from sandbox.shapes import Json
from sandbox.state import state

blueprint = Blueprint("page", __name__)

_WEBHOOK_PATIENCE_SECONDS = 10


@blueprint.get("/pay/<session_id>")
def show(session_id: str) -> str:
    return _render(_session(session_id))


@blueprint.post("/pay/<session_id>")
def pay(session_id: str) -> ResponseReturnValue:
    session, account = _session(session_id), state().account_with(session_id)
    number = request.form.get("test_card") or request.form.get("number", "")
    try:
        with account.lock:
            decline_code = paying.pay(account, session, request.form.get("method", "card"), number)
    except ApiError as error:
        return _render(session, str(error)), 400
    if decline_code:
        return _render(session, f"Your card was declined ({decline_code}).")
    state().courier.wait_for_completion(session_id, _WEBHOOK_PATIENCE_SECONDS)
    return redirect(session["success_url"].replace("{CHECKOUT_SESSION_ID}", session_id), 303)


@blueprint.route("/pay/<session_id>/voucher", methods=["GET", "POST"])
def voucher(session_id: str) -> str:
    session, account = _session(session_id), state().account_with(session_id)
    with account.lock:
        intent = account.get("payment_intent", session["payment_intent"])
        if request.method == "POST" and intent["next_action"]:
            paying.finish_debit(account, session, succeeds=True)
    return _render(session, unpaid_voucher=bool(intent["next_action"]))


def _session(session_id: str) -> Json:
    state().account.run_timers()
    return state().account_with(session_id).get("checkout.session", session_id)


def _render(session: Json, problem: str | None = None, *, unpaid_voucher: bool = False) -> str:
    currency = session["currency"] or "gbp"

    def money(amount: int) -> str:
        major = Decimal(amount) / balance.minor_per_major(currency)
        return format_currency(major, currency.upper(), locale="en")

    return render_template(
        "pay.html",
        page=session,
        lines=state().account_with(session["id"]).hidden[session["id"]].get("line_items", []),
        methods={name: METHODS[name] for name in paying.methods_shown(session)},
        cards=LISTED_CARDS,
        country_cards=COUNTRY_CARDS,
        money=money,
        iof=paying.iof_on_top(session),
        problem=problem,
        unpaid_voucher=unpaid_voucher,
    )
