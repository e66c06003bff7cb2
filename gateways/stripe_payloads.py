"""Read Stripe's JSON. Nearly any field can be null or missing."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from rules.checkout_request import ATTEMPT_KEY, ORDER_KEY, PERIOD_KEY, SHOP_KEY, TAX_KEY
from rules.periods import Period
from rules.plans import SavedCard
from rules.stripe_facts import (
    CardPage,
    DeclineFact,
    DisputeFact,
    DisputeStatus,
    Event,
    Intent,
    MembershipCopy,
    Reading,
    RefundFact,
)

Json = Mapping[str, Any]

REFUND_KEY = "holdfirst_refund"

_REVISION_KEY, _RENEWS_KEY = "holdfirst_revision", "holdfirst_renews"
# Card networks fine a shop that tries these again. The last few need the card's holder.
_FINAL_DECLINES = frozenset(
    """
    lost_card stolen_card pickup_card restricted_card fraudulent merchant_blacklist
    security_violation invalid_account invalid_number incorrect_number expired_card
    new_account_information_available revocation_of_authorization revocation_of_all_authorizations
    stop_payment_order do_not_try_again transaction_not_allowed transaction_not_approved
    card_not_supported currency_not_supported authentication_required
    """.split()
)
_FINAL_ADVICE = ("do_not_try_again", "confirm_card_data")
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
    saved_as = _text(charge, "payment_method") if intent.get("setup_future_usage") else None
    period, tax = (_text(intent, "metadata", key) for key in (PERIOD_KEY, TAX_KEY))
    return Intent(
        id=intent["id"],
        status=intent["status"],
        amount=intent["amount_received" if intent["status"] == "succeeded" else "amount"],
        currency=intent["currency"].upper(),
        method=_at(charge, "payment_method_details", "type"),
        card_country=_country_of(card),
        refunded=_at(charge, "amount_refunded") or 0,
        disputed=bool(_at(charge, "disputed")),
        decline=_decline_from(intent),
        next_step_url=_next_step_url(intent),
        customer=_text(intent, "customer"),
        saved_card=_saved_card(saved_as, card),
        made_for=(_text(intent, "metadata", ORDER_KEY), _text(intent, "metadata", ATTEMPT_KEY)),
        period=Period(*map(datetime.fromisoformat, period.split("/"))) if period else None,
        tax=int(tax) if tax else None,
    )


def card_page_from(session: Json) -> CardPage:
    setup = session.get("setup_intent")
    method = _at(setup, "payment_method") if _at(setup, "status") == "succeeded" else None
    card = _saved_card(_text(method, "id"), _at(method, "card"))
    return CardPage(
        session["url"] if session["status"] == "open" else None, _text(session, "customer"), card
    )


def copy_from(customer: Json) -> MembershipCopy:
    revision, renews = (_text(customer, "metadata", key) for key in (_REVISION_KEY, _RENEWS_KEY))
    return MembershipCopy(int(revision or 0), renews != "no")


def metadata_of(copy: MembershipCopy) -> dict[str, str]:
    return {_REVISION_KEY: str(copy.revision), _RENEWS_KEY: "yes" if copy.renews else "no"}


def _saved_card(method_id: str | None, card: Json | None) -> SavedCard | None:
    if not (method_id and card):
        return None
    brand = (_text(card, "brand") or "card").replace("_", " ").title()
    return SavedCard(method_id, f"{brand} ending in {_text(card, 'last4')}", _country_of(card))


def _country_of(card: Json | None) -> str | None:
    """Link can stand a US card in for the buyer's own, so its country says nothing."""
    return None if _at(card, "wallet", "type") == "link" else _text(card, "country")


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
    code = _text(error, "decline_code") or _text(error, "code") or "unknown"
    return DeclineFact(
        id=_text(error, "charge") or _text(error, "payment_method", "id") or intent["id"],
        code=code,
        card_country=_text(error, "payment_method", "card", "country"),
        is_final=code in _FINAL_DECLINES or _text(error, "advice_code") in _FINAL_ADVICE,
    )


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _text(value: Any, *path: str) -> str | None:
    found = _at(value, *path)
    return found if isinstance(found, str) else None
