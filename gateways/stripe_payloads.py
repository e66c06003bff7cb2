"""Read Stripe's JSON. Nearly any field can be null or missing."""

from collections.abc import Mapping
from typing import Any, Literal

from rules.checkout_request import ATTEMPT_KEY, ORDER_KEY, SHOP_KEY
from rules.stripe_facts import (
    DeclineFact,
    DisputeFact,
    DisputeStatus,
    Event,
    Intent,
    Reading,
    RefundFact,
)

Json = Mapping[str, Any]

REFUND_KEY = "holdfirst_refund"

_REFUND_OUTCOMES: dict[str, Literal["succeeded", "failed"]] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "canceled": "failed",
}
_DISPUTE_STATUSES = {
    "warning_needs_response": DisputeStatus.INQUIRY,
    "warning_under_review": DisputeStatus.INQUIRY,
    "warning_closed": DisputeStatus.CLOSED,
    "won": DisputeStatus.WON,
    "lost": DisputeStatus.LOST,
    "prevented": DisputeStatus.LOST,  # unless it was blocked, the network gave the money back
}


def reading_from(session: Json) -> Reading:
    intent = session.get("payment_intent")
    tax = (
        _at(session, "total_details", "amount_tax")
        if _at(session, "automatic_tax", "enabled")
        else None
    )
    return Reading(session["status"], intent_from(intent) if intent else None, tax)


def intent_from(intent: Json) -> Intent:
    charge = intent.get("latest_charge")
    card = _at(charge, "payment_method_details", "card")
    # Link can stand a US card in for the buyer's own, so its country says nothing.
    through_link = _at(card, "wallet", "type") == "link"
    return Intent(
        id=intent["id"],
        status=intent["status"],
        amount=intent["amount_received" if intent["status"] == "succeeded" else "amount"],
        currency=intent["currency"].upper(),
        method=_at(charge, "payment_method_details", "type"),
        card_country=None if through_link else _at(card, "country"),
        refunded=_at(charge, "amount_refunded") or 0,
        disputed=bool(_at(charge, "disputed")),
        decline=_decline_from(intent),
        next_step_url=_next_step_url(intent),
    )


def refund_from(refund: Json) -> RefundFact:
    return RefundFact(
        id=refund["id"],
        our_id=_at(refund, "metadata", REFUND_KEY),
        amount=refund["amount"],
        outcome=_REFUND_OUTCOMES.get(refund.get("status") or "", "pending"),
        failure=refund.get("failure_reason"),
    )


def dispute_from(dispute: Json) -> DisputeFact:
    status = _DISPUTE_STATUSES.get(dispute["status"], DisputeStatus.OPEN)
    blocked = _at(dispute, "payment_method_details", "card", "case_type") == "block"
    return DisputeFact(
        id=dispute["id"],
        intent_id=_text(dispute, "payment_intent"),
        amount=dispute["amount"],
        status=DisputeStatus.BLOCKED if blocked else status,
        blocks_refunds=not (blocked or dispute["is_charge_refundable"]),
    )


def event_from(event: Json) -> Event:
    """An event follows its endpoint's API version, not ours, so little but ids is read."""
    subject = _at(event, "data", "object")
    kind = _at(subject, "object")
    declined = event.get("type") == "payment_intent.payment_failed"
    return Event(
        id=str(event.get("id")),
        live=bool(event.get("livemode")),
        type=str(event.get("type")),
        session_id=_text(subject, "id") if kind == "checkout.session" else None,
        intent_id=_text(subject, "id" if kind == "payment_intent" else "payment_intent"),
        shop=shop_of(subject),
        order=_text(subject, "metadata", ORDER_KEY),
        attempt=_text(subject, "metadata", ATTEMPT_KEY),
        our_refund=_text(subject, "metadata", REFUND_KEY),
        decline=_decline_from(subject) if declined else None,
    )


def shop_of(subject: Json) -> str | None:
    return _text(subject, "metadata", SHOP_KEY)


def _next_step_url(intent: Json) -> str | None:
    step = _at(intent, "next_action", _text(intent, "next_action", "type") or "")
    urls = (
        _text(step, f"hosted_{page}_url") for page in ("voucher", "verification", "instructions")
    )
    return next(filter(None, urls), None)


def _decline_from(intent: Json) -> DeclineFact | None:
    if not (error := _at(intent, "last_payment_error")):
        return None
    return DeclineFact(
        id=_text(error, "charge") or _text(error, "payment_method", "id") or intent["id"],
        code=_text(error, "decline_code") or _text(error, "code") or "unknown",
        card_country=_text(error, "payment_method", "card", "country"),
    )


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _text(value: Any, *path: str) -> str | None:
    found = _at(value, *path)
    return found if isinstance(found, str) else None
