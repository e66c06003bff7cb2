"""What a buyer does on a Checkout page, and what their bank answers."""

import stripe

from sandbox import intents
from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter
from sandbox.methods import CARD_TOKENS, CARDS, METHODS, Card
from sandbox.shapes import Json, blank, new_id

_AUTHORISATION_LASTS = 7 * 86400
_APPROVAL_LASTS = 5 * 60
_LINK_STAND_IN = Card("Link", "US")
_IOF_RATE = 0.035


def pay(account: Account, session: Json, method: str, number: str = "") -> str | None:
    """Returns the decline code, if the bank declines."""
    begin(account, session, method, number)
    return approve(account, session)


def begin(account: Account, session: Json, method: str, number: str = "") -> None:
    """As far as 3-D Secure, or the approval in a banking app."""
    if session["status"] != "open":
        raise ApiError(f"This page is {session['status']}.")
    if method not in methods_shown(session):
        raise ApiError("This page does not take that method.")
    digits = "".join(number.split())
    if method == "card" and digits not in CARDS:
        raise ApiError("That is not one of the test cards.")
    if not session["amount_total"]:
        _complete(account, session, "no_payment_required")
        return
    intent = account.objects.get(session["payment_intent"]) or _new_intent(account, session)
    intent.update(status="requires_action", last_payment_error=None, payment_method=new_id("pm"))
    account.hidden[intent["id"]] |= {"method": method, "number": digits}
    trying = intent["payment_method"]
    account.at(account.now() + _APPROVAL_LASTS, lambda: _time_out(account, session, intent, trying))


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
    charge = _new_charge(account, intent, method, card, number)
    if card and card.decline_code:
        _fail(account, intent, "card_declined", card.decline_code)
        return card.decline_code
    if METHODS[method].delayed:
        intent["status"] = "processing"
        account.announce("payment_intent.processing", intent)
    elif intent["capture_method"] == "manual":
        _authorise(account, intent, charge)
    else:
        intents.succeed(account, intent, intent["amount"], "charge.succeeded")
    _complete(account, session, "paid" if intent["status"] == "succeeded" else "unpaid")
    return None


def pay_without_a_page(account: Account, params: Json) -> Json:
    if not params.get("confirm") or params.get("capture_method") != "manual":
        raise BadParameter("confirm", "The sandbox only confirms at once, with manual capture.")
    if params.get("allowed_payment_method_types") != ["card"] and "return_url" not in params:
        raise BadParameter("return_url", "Some of the account's methods would redirect the buyer.")
    if (number := CARD_TOKENS.get(params.get("payment_method", ""))) is None:
        raise BadParameter("payment_method", "No such PaymentMethod.", code="resource_missing")
    intent = _add_intent(account, params, ["card"])
    intent["payment_method"] = new_id("pm")
    _authorise(account, intent, _new_charge(account, intent, "card", CARDS[number], number))
    return intent


def finish_debit(account: Account, session: Json, *, succeeds: bool) -> None:
    """A debit arrives or bounces, or a voucher is paid or runs out."""
    intent = account.objects.get(session["payment_intent"])
    if intent is None or not (intent["status"] == "processing" or intent["next_action"]):
        raise ApiError("No debit is processing, and no voucher is waiting.")
    failure = "insufficient_funds"
    if intent["next_action"]:
        intent["next_action"], failure = None, "payment_intent_payment_attempt_expired"
        _new_charge(account, intent, account.hidden[intent["id"]]["method"], None, "")
    if succeeds:
        intents.succeed(account, intent, intent["amount"], "charge.succeeded")
        session["payment_status"] = "paid"
    else:
        _fail(account, intent, failure, None)
    account.announce(
        f"checkout.session.async_payment_{'succeeded' if succeeds else 'failed'}", session
    )


def iof_on_top(session: Json) -> int:
    """Brazil's tax on a Pix payment abroad. The buyer's bank adds it, unseen by the API."""
    included = session["payment_method_options"].get("pix", {}).get("amount_includes_iof")
    return 0 if included == "always" else round(session["amount_total"] * _IOF_RATE)


def methods_shown(session: Json) -> list[str]:
    """Link comes with cards, listed or not, unless it is hidden."""
    listed = [name for name in session["payment_method_types"] if name != "link"]
    hidden = (session["wallet_options"] or {}).get("link", {}).get("display") == "never"
    return [*listed, "link"] if "card" in listed and not hidden else listed


def _new_intent(account: Account, session: Json) -> Json:
    if session["automatic_tax"]["enabled"]:
        _add_tax(session, account.hidden[session["id"]]["line_items"])
    given = account.hidden[session["id"]].get("payment_intent_data", {})
    terms = {"amount": session["amount_total"], "currency": session["currency"]}
    # A session's own metadata does not flow here.
    intent = _add_intent(account, given | terms, session["payment_method_types"])
    session["payment_intent"] = intent["id"]
    account.hidden[intent["id"]]["session"] = session["id"]
    return intent


def _add_intent(account: Account, given: Json, methods: list[str]) -> Json:
    intent = account.add(
        stripe.PaymentIntent,
        amount=given["amount"],
        amount_capturable=0,
        amount_received=0,
        currency=given["currency"],
        capture_method=given.get("capture_method", "automatic_async"),
        confirmation_method="automatic",
        description=given.get("description"),
        metadata=given.get("metadata", {}),
        payment_method_types=methods,
        status="requires_payment_method",
    )
    account.announce("payment_intent.created", intent)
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


def _add_tax(session: Json, lines: list[Json]) -> None:
    """Every buyer owes 20%, which is on top of a price unless that says it is inclusive."""
    session["automatic_tax"]["status"] = "complete"
    for line in lines:
        amount = line["quantity"] * line["price_data"]["unit_amount"]
        inclusive = line["price_data"].get("tax_behavior") == "inclusive"
        is_exempt = line["price_data"]["product_data"].get("tax_code") == "txcd_00000000"
        tax = 0 if is_exempt else round(amount / (6 if inclusive else 5))
        session["total_details"]["amount_tax"] += tax
        session["amount_total"] += 0 if inclusive else tax


def _new_charge(
    account: Account, intent: Json, method: str, card: Card | None, number: str
) -> Json:
    details: Json = {"type": method, method: {}}
    if card:
        wallet = {"type": "link", "link": {}} if method == "link" else None
        shown = blank(
            stripe.Charge.PaymentMethodDetails.Card,
            brand="visa",
            country=card.country,
            wallet=wallet,
        )
        details = {"type": "card", "card": shown | {"last4": number[-4:] or "0000"}}
    charge = account.add(
        stripe.Charge,
        amount=intent["amount"],
        amount_captured=0,
        amount_refunded=0,
        currency=intent["currency"],
        captured=False,
        disputed=False,
        paid=False,
        refunded=False,
        status="pending",
        billing_details=blank(stripe.Charge.BillingDetails),
        metadata=intent["metadata"],
        payment_intent=intent["id"],
        payment_method=intent["payment_method"],
        payment_method_details=details,
    )
    account.hidden[charge["id"]] = dict(vars(card)) if card else {}
    intent["latest_charge"] = charge["id"]
    return charge


def _authorise(account: Account, intent: Json, charge: Json) -> None:
    capture_before = account.now() + _AUTHORISATION_LASTS
    charge.update(status="succeeded", paid=True)  # already, though nothing has been taken
    charge["payment_method_details"]["card"]["capture_before"] = capture_before
    intent.update(status="requires_capture", amount_capturable=intent["amount"])
    account.announce("charge.succeeded", charge)
    account.announce("payment_intent.amount_capturable_updated", intent)
    account.at(capture_before, lambda: intents.let_lapse(account, intent))


def _fail(account: Account, intent: Json, code: str, decline_code: str | None) -> None:
    charge = account.objects[intent["latest_charge"]]
    charge.update(status="failed", failure_code=code)
    method = {
        "id": intent["payment_method"],
        "object": "payment_method",
        **charge["payment_method_details"],
    }
    error = {
        "type": "card_error",
        "code": code,
        "decline_code": decline_code,
        "charge": charge["id"],
    }
    intent.update(status="requires_payment_method", payment_method=None)
    intent["last_payment_error"] = error | {"payment_method": method}
    account.announce("charge.failed", charge)
    account.announce("payment_intent.payment_failed", intent)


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
        account.announce("checkout.session.completed", session)
