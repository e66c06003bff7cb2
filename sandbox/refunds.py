"""Refunds."""

import stripe

from sandbox import balance, disputes
from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter
from sandbox.methods import METHODS
from sandbox.sessions import check_metadata
from sandbox.shapes import Json

_SETTLES_AFTER_SECONDS = 5
_UPI_REFUNDABLE_FOR = 60 * 86400


def create(account: Account, params: Json) -> Json:
    if "payment_intent" not in params:
        raise BadParameter("payment_intent", "Give a payment_intent.", code="parameter_missing")
    check_metadata(params.get("metadata") or {})
    intent = account.get("payment_intent", params["payment_intent"])
    if intent["status"] != "succeeded":
        raise ApiError("This PaymentIntent has no successful charge to refund.")
    charge = account.objects[intent["latest_charge"]]
    amount = params.get("amount", charge["amount_captured"] - charge["amount_refunded"])
    _check(account, intent, charge, amount)
    at_once = charge["payment_method_details"]["type"] == "card"
    refund = account.add(
        stripe.Refund,
        amount=amount,
        currency=charge["currency"],
        charge=charge["id"],
        payment_intent=intent["id"],
        metadata=params.get("metadata") or {},
        reason=params.get("reason"),
        status="succeeded" if at_once else "pending",
    )
    _count(charge, amount)
    entered = balance.enter(account, "refund" if at_once else "payment_refund", refund, -amount)
    refund["balance_transaction"] = entered["id"]
    account.announce("refund.created", refund)
    account.announce("charge.refunded", charge)
    for dispute in disputes.of(account, intent):
        if charge["refunded"] and dispute["status"] == "warning_needs_response":
            disputes.move(account, dispute, "warning_closed")
    later = fail if account.hidden[charge["id"]].get("refund_fails") else _succeed
    account.at(account.now() + _SETTLES_AFTER_SECONDS, lambda: later(account, refund))
    return refund


def fail(account: Account, refund: Json) -> None:
    if refund["status"] != "failed":
        refund.update(status="failed", failure_reason="expired_or_canceled_card")
        _count(account.objects[refund["charge"]], -refund["amount"])
        back = balance.enter(account, "refund_failure", refund, refund["amount"])
        refund["failure_balance_transaction"] = back["id"]
        account.announce("refund.updated", refund)
        account.announce("refund.failed", refund)


def _succeed(account: Account, refund: Json) -> None:
    if refund["status"] == "pending":
        refund["status"] = "succeeded"
        account.announce("refund.updated", refund)


def _check(account: Account, intent: Json, charge: Json, amount: int) -> None:
    if charge["refunded"]:
        raise ApiError("This charge has already been refunded.", code="charge_already_refunded")
    raised = disputes.of(account, intent)
    if not all(dispute["is_charge_refundable"] for dispute in raised):
        raise ApiError("This charge is disputed, so it cannot be refunded.", code="charge_disputed")
    lost = sum(dispute["amount"] for dispute in raised if disputes.has_taken_the_money(dispute))
    if not 0 < amount <= charge["amount_captured"] - charge["amount_refunded"] - lost:
        raise ApiError("The amount is more than is left of the charge.", param="amount")
    method = charge["payment_method_details"]["type"]
    if not METHODS[method].refundable:
        raise ApiError(f"A payment by {METHODS[method].label} cannot be refunded.")
    if method == "upi" and account.now() > charge["created"] + _UPI_REFUNDABLE_FOR:
        raise ApiError("A UPI payment can be refunded for 60 days.")


def _count(charge: Json, amount: int) -> None:
    charge["amount_refunded"] += amount
    charge["refunded"] = charge["amount_refunded"] == charge["amount_captured"]
