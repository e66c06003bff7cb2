"""A PaymentIntent's charges, and how one is made with no page."""

import stripe

from sandbox import balance, customers, intents
from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter
from sandbox.methods import CARD_TOKENS, CARDS, Card
from sandbox.shapes import Json, blank

_AUTHORISATION_LASTS, _UNATTENDED_LASTS = 7 * 86400, (4 * 24 + 18) * 3600


def pay_without_a_page(account: Account, params: Json) -> Json:
    if not params.get("confirm") or params.get("capture_method") != "manual":
        raise BadParameter("confirm", "The sandbox only confirms at once, with manual capture.")
    if params.get("allowed_payment_method_types") != ["card"] and "return_url" not in params:
        raise BadParameter("return_url", "Some of the account's methods would redirect the buyer.")
    if calculation := params.get("hooks", {}).get("inputs", {}).get("tax", {}).get("calculation"):
        account.get("tax.calculation", calculation)
    method_id, card, number = _card_for(account, params)
    intent = add_intent(account, params, ["card"])
    intent["payment_method"] = method_id
    charge = new_charge(account, intent, "card", card, number)
    if decline := card.decline_code or (params.get("off_session") and _unattended_decline(card)):
        code = (
            decline if decline in ("authentication_required", "expired_card") else "card_declined"
        )
        fail(account, intent, code, decline)
        about = {"code": code, "decline_code": decline, "payment_intent": intent}
        raise ApiError("Your card was declined.", 402, kind="card_error", **about)
    lasts = _UNATTENDED_LASTS if params.get("off_session") else _AUTHORISATION_LASTS
    authorise(account, intent, charge, lasts)
    return intent


def _card_for(account: Account, params: Json) -> tuple[str, Card, str]:
    customer, named = customers.named_in(account, params), params.get("payment_method", "")
    if number := CARD_TOKENS.get(named):
        method = customers.save_card(account, None, CARDS[number], number)
        if customer and params.get("setup_future_usage"):
            method["customer"] = customer["id"]
        return method["id"], CARDS[number], number
    if (saved := account.objects.get(named)) is None:
        raise BadParameter("payment_method", "No such PaymentMethod.", code="resource_missing")
    if not customer or saved["customer"] != customer["id"]:
        raise BadParameter("payment_method", "That PaymentMethod is not attached to the customer.")
    return named, account.hidden[named]["card"], account.hidden[named]["number"]


def _unattended_decline(card: Card) -> str | None:
    """No Indian card has an e-mandate here."""
    return "transaction_not_approved" if card.country == "IN" else card.unattended_decline


def add_intent(account: Account, given: Json, methods: list[str]) -> Json:
    intent = account.add(
        stripe.PaymentIntent,
        amount=given["amount"],
        amount_capturable=0,
        amount_received=0,
        currency=given["currency"],
        capture_method=given.get("capture_method", "automatic_async"),
        confirmation_method="automatic",
        customer=given.get("customer"),
        setup_future_usage=given.get("setup_future_usage"),
        description=given.get("description"),
        metadata=given.get("metadata", {}),
        payment_method_types=methods,
        status="requires_payment_method",
    )
    account.announce("payment_intent.created", intent)
    return intent


def new_charge(account: Account, intent: Json, method: str, card: Card | None, number: str) -> Json:
    details: Json = {"type": method, method: {}}
    if card:
        wallet = {"type": "link", "link": {}} if method == "link" else None
        kind = stripe.Charge.PaymentMethodDetails.Card
        details = {
            "type": "card",
            "card": blank(kind, wallet=wallet, **customers.details_of(card, number)),
        }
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


def authorise(
    account: Account, intent: Json, charge: Json, lasts: int = _AUTHORISATION_LASTS
) -> None:
    capture_before = account.now() + lasts
    charge.update(status="succeeded", paid=True)  # already, though nothing has been taken
    charge["payment_method_details"]["card"]["capture_before"] = capture_before
    intent.update(status="requires_capture", amount_capturable=intent["amount"])
    account.announce("charge.succeeded", charge)
    account.announce("payment_intent.amount_capturable_updated", intent)
    account.at(capture_before, lambda: intents.let_lapse(account, intent))


def fail(account: Account, intent: Json, code: str, decline_code: str | None) -> None:
    charge = account.objects[intent["latest_charge"]]
    charge.update(status="failed", failure_code=code)
    if charge["balance_transaction"]:
        balance.of_failed_debit(account, charge)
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
