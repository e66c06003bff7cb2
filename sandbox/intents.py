"""What happens to a PaymentIntent once it has a charge: capture and cancellation."""

from sandbox import balance, disputes
from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter
from sandbox.shapes import Json

# A test card's dispute follows its payment within moments.
_DISPUTE_AFTER_SECONDS = 5


def capture(account: Account, intent: Json, amount: int | None = None) -> Json:
    _require_authorised(intent, "captured")
    if amount is not None and not 0 < amount <= intent["amount"]:
        raise BadParameter(
            "amount_to_capture", "That is more than was authorised.", code="amount_too_large"
        )
    succeed(account, intent, amount or intent["amount"], "charge.captured")
    session = account.objects.get(account.hidden[intent["id"]].get("session", ""))
    if (
        session
        and account.switches.session_turns_paid_on_capture
        and session["status"] == "complete"
    ):
        session["payment_status"] = "paid"
    return intent


def succeed(account: Account, intent: Json, amount: int, charge_event: str) -> None:
    charge = account.objects[intent["latest_charge"]]
    charge.update(status="succeeded", paid=True, captured=True, amount_captured=amount)
    if not charge["balance_transaction"]:
        balance.of_charge(account, charge, amount)
    intent.update(status="succeeded", amount_capturable=0, amount_received=amount)
    account.announce(charge_event, charge)
    account.announce("payment_intent.succeeded", intent)
    if account.hidden[charge["id"]].get("disputed"):
        account.at(
            account.now() + _DISPUTE_AFTER_SECONDS, lambda: disputes.open_one(account, intent)
        )


def cancel(account: Account, intent: Json, reason: str | None = None) -> Json:
    _require_authorised(intent, "canceled")
    end(account, intent, reason)
    saved = account.objects.get(intent["payment_method"]) if intent["setup_future_usage"] else None
    if saved and not account.switches.cancelled_card_stays_attached:
        saved["customer"] = None
    return intent


def end(account: Account, intent: Json, reason: str | None) -> None:
    intent.update(status="canceled", amount_capturable=0, next_action=None)
    intent.update(canceled_at=account.now(), cancellation_reason=reason)
    account.announce("payment_intent.canceled", intent)


def let_lapse(account: Account, intent: Json) -> None:
    if intent["status"] == "requires_capture":
        end(account, intent, "automatic")


def _require_authorised(intent: Json, verb: str) -> None:
    if intent["status"] != "requires_capture":
        message = f"This PaymentIntent could not be {verb} because it is {intent['status']}."
        raise ApiError(message, code="payment_intent_unexpected_state")
