"""What a buyer does on a Checkout page, and what their bank answers."""

from sandbox import balance, charges, customers, intents, taxes
from sandbox.account import Account
from sandbox.errors import ApiError
from sandbox.methods import CARDS, METHODS, Card
from sandbox.shapes import Json, new_id

_APPROVAL_LASTS = 5 * 60
_LINK_STAND_IN = Card("Link", "US")
_IOF_RATE = 0.035


def pay(account: Account, session: Json, method: str, number: str = "") -> str | None:
    """Returns the decline code, if the bank declines."""
    if session["mode"] == "setup":
        return _set_up(account, session, _digits_of(session, method, number))
    begin(account, session, method, number)
    return approve(account, session)


def begin(account: Account, session: Json, method: str, number: str = "") -> None:
    """As far as 3-D Secure, or the approval in a banking app."""
    digits = _digits_of(session, method, number)
    if not session["amount_total"]:
        _complete(account, session, "no_payment_required")
        return
    intent = account.objects.get(session["payment_intent"]) or _new_intent(account, session)
    intent.update(status="requires_action", last_payment_error=None, payment_method=new_id("pm"))
    account.hidden[intent["id"]] |= {"method": method, "number": digits}
    trying = intent["payment_method"]
    account.at(account.now() + _APPROVAL_LASTS, lambda: _time_out(account, session, intent, trying))


def _digits_of(session: Json, method: str, number: str) -> str:
    if session["status"] != "open":
        raise ApiError(f"This page is {session['status']}.")
    if method not in methods_shown(session):
        raise ApiError("This page does not take that method.")
    digits = "".join(number.split())
    if method == "card" and digits not in CARDS:
        raise ApiError("That is not one of the test cards.")
    return digits


def _set_up(account: Account, session: Json, number: str) -> str | None:
    if (card := CARDS[number]).decline_code:
        return card.decline_code
    saved = customers.save_card(account, customers.of_session(account, session), card, number)
    setup = account.objects[session["setup_intent"]]
    setup.update(status="succeeded", customer=saved["customer"], payment_method=saved["id"])
    _complete(account, session, "no_payment_required")
    return None


def approve(account: Account, session: Json) -> str | None:
    if not session["amount_total"]:
        return None
    intent = account.objects.get(session["payment_intent"])
    if intent is None or intent["status"] != "requires_action" or intent["next_action"]:
        raise ApiError("No payment is waiting for approval.")
    method, number = (account.hidden[intent["id"]][key] for key in ("method", "number"))
    if METHODS[method].voucher_days:
        _issue_voucher(account, session, intent, method)
        return None
    if method == "pix":
        account.hidden[intent["id"]]["iof"] = iof_on_top(session)
    card = {"card": CARDS.get(number), "link": _LINK_STAND_IN}.get(method)
    charge = charges.new_charge(account, intent, method, card, number)
    if card and card.decline_code:
        charges.fail(account, intent, "card_declined", card.decline_code)
        return card.decline_code
    if card and intent["setup_future_usage"] and intent["customer"]:
        customers.save_card(account, intent["customer"], card, number, id=intent["payment_method"])
    if METHODS[method].delayed:
        intent["status"] = "processing"
        if account.switches.debit_is_booked_at_once:
            balance.of_charge(account, charge, intent["amount"])
        account.announce("payment_intent.processing", intent)
    elif intent["capture_method"] == "manual":
        charges.authorise(account, intent, charge)
    else:
        intents.succeed(account, intent, intent["amount"], "charge.succeeded")
    _complete(account, session, "paid" if intent["status"] == "succeeded" else "unpaid")
    return None


def finish_debit(account: Account, session: Json, *, succeeds: bool) -> None:
    """A debit arrives or bounces, or a voucher is paid or runs out."""
    intent = account.objects.get(session["payment_intent"])
    if intent is None or not (intent["status"] == "processing" or intent["next_action"]):
        raise ApiError("No debit is processing, and no voucher is waiting.")
    failure = "insufficient_funds"
    if intent["next_action"]:
        intent["next_action"], failure = None, "payment_intent_payment_attempt_expired"
        charges.new_charge(account, intent, account.hidden[intent["id"]]["method"], None, "")
    if succeeds:
        intents.succeed(account, intent, intent["amount"], "charge.succeeded")
        session["payment_status"] = "paid"
    else:
        charges.fail(account, intent, failure, None)
    account.announce(
        f"checkout.session.async_payment_{'succeeded' if succeeds else 'failed'}", session
    )


def iof_on_top(session: Json) -> int:
    """Brazil's tax on a Pix payment abroad. The buyer's bank adds it, unseen by the API."""
    included = session["payment_method_options"].get("pix", {}).get("amount_includes_iof")
    return 0 if included == "always" else round((session["amount_total"] or 0) * _IOF_RATE)


def methods_shown(session: Json) -> list[str]:
    """Link comes with cards, listed or not, unless it is hidden."""
    listed = [name for name in session["payment_method_types"] if name != "link"]
    hidden = (session["wallet_options"] or {}).get("link", {}).get("display") == "never"
    return [*listed, "link"] if "card" in listed and not hidden else listed


def _new_intent(account: Account, session: Json) -> Json:
    if session["automatic_tax"]["enabled"]:
        taxes.add_to(account, session)
    given = account.hidden[session["id"]].get("payment_intent_data", {})
    terms = {"amount": session["amount_total"], "currency": session["currency"]}
    terms["customer"] = customers.of_session(account, session)
    # A session's own metadata does not flow here.
    intent = charges.add_intent(account, given | terms, session["payment_method_types"])
    session["payment_intent"] = intent["id"]
    account.hidden[intent["id"]]["session"] = session["id"]
    return intent


def _issue_voucher(account: Account, session: Json, intent: Json, method: str) -> None:
    def run_out() -> None:
        if intent["next_action"]:
            finish_debit(account, session, succeeds=False)

    details = {"hosted_voucher_url": f"{session['url']}/voucher"}
    intent["next_action"] = {"type": (kind := f"{method}_display_details"), kind: details}
    account.announce("payment_intent.requires_action", intent)
    account.at(account.now() + METHODS[method].voucher_days * 86400, run_out)
    _complete(account, session, "unpaid")


def _time_out(account: Account, session: Json, intent: Json, trying: str) -> None:
    awaits_approval = intent["status"] == "requires_action" and not intent["next_action"]
    if not awaits_approval or intent["payment_method"] != trying:
        return
    if session["status"] == "open":
        intent.update(status="requires_payment_method", payment_method=None)
    else:
        intents.end(account, intent, "expired")


def _complete(account: Account, session: Json, payment_status: str) -> None:
    if session["status"] == "open":  # an approval that outlives its page does not revive it
        session.update(status="complete", payment_status=payment_status, url=None)
        asks_where = session["automatic_tax"]["enabled"] or session["billing_address_collection"]
        given = account.hidden[session["id"]]
        if (
            asks_where
            and session["customer"]
            and ("customer" not in given or "customer_update" in given)
        ):
            account.objects[session["customer"]]["address"] = {"country": "GB"}
        account.announce("checkout.session.completed", session)
