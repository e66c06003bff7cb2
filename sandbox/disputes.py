"""Disputes. A payment can have several, each for all of it or for a part."""

import stripe

from sandbox import balance
from sandbox.account import Account
from sandbox.errors import ApiError
from sandbox.shapes import Json

_FIRST_STATUS = {
    "chargeback": "needs_response",
    "inquiry": "warning_needs_response",
    "block": "prevented",  # the network turned the cardholder away, and no money moved
    "resolution": "prevented",  # the network gave the money back, to save a dispute
}
_NEXT_STATUSES = {
    "warning_needs_response": {"warning_closed", "needs_response"},
    "needs_response": {"won", "lost"},
    "lost": {"won", "appeal_needs_response"},
    "won": {"appeal_needs_response"},
    "appeal_needs_response": {"won", "lost"},
}
_ENDINGS = ("won", "lost", "warning_closed")


def of(account: Account, intent: Json) -> list[Json]:
    return [each for each in account.all("dispute") if each["payment_intent"] == intent["id"]]


def has_taken_the_money(dispute: Json) -> bool:
    if dispute["status"] == "prevented":
        return bool(dispute["payment_method_details"]["card"]["case_type"] == "resolution")
    return bool(dispute["status"] == "lost")


def open_one(
    account: Account, intent: Json, amount: int | None = None, case_type: str = "chargeback"
) -> Json:
    if intent["status"] != "succeeded" or case_type not in _FIRST_STATUS:
        raise ApiError(f"Give a captured payment, and one of {', '.join(_FIRST_STATUS)}.")
    charge = account.objects[intent["latest_charge"]]
    charge["disputed"] = True
    dispute = account.add(
        stripe.Dispute,
        amount=amount or charge["amount_captured"],
        currency=charge["currency"],
        charge=charge["id"],
        payment_intent=intent["id"],
        payment_method_details={"type": "card", "card": {"case_type": case_type}},
        status=_FIRST_STATUS[case_type],
        reason="fraudulent",
        is_charge_refundable=case_type in ("inquiry", "block"),
        balance_transactions=[],
        enhanced_eligibility_types=[],
        metadata={},
    )
    _move_the_money(account, dispute)
    account.announce("charge.dispute.created", dispute)
    return dispute


def move(account: Account, dispute: Json, status: str) -> None:
    if status not in _NEXT_STATUSES.get(dispute["status"], ()):
        raise ApiError(f"A dispute cannot go from {dispute['status']} to {status}.")
    refundable = status in ("won", "warning_closed")
    if status == "lost" and account.switches.partial_loss_allows_refunds:
        refundable = dispute["amount"] < account.objects[dispute["charge"]]["amount_captured"]
    dispute.update(status=status, is_charge_refundable=refundable)
    _move_the_money(account, dispute)
    account.announce(f"charge.dispute.{'closed' if status in _ENDINGS else 'updated'}", dispute)


def _move_the_money(account: Account, dispute: Json) -> None:
    is_open = dispute["status"] in ("needs_response", "appeal_needs_response")
    balance.of_dispute(account, dispute, is_withdrawn=is_open or has_taken_the_money(dispute))


def stage(
    account: Account,
    intent: Json,
    status: str | None = None,
    *,
    another: bool = False,
    amount: int | None = None,
    case_type: str = "chargeback",
) -> Json:
    """Move the payment's latest dispute to `status`, opening one first if need be."""
    earlier = of(account, intent)
    dispute = (
        earlier[-1] if earlier and not another else open_one(account, intent, amount, case_type)
    )
    if status:
        move(account, dispute, status)
    return dispute
