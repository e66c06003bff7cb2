"""Read Stripe's JSON. Nearly any field can be null or missing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal

from rules.checkout_request import (
    ATTEMPT_KEY,
    ORDER_KEY,
    PERIOD_KEY,
    SHOP_KEY,
    TAX_CODE_KEY,
    TAX_COUNTRY_KEY,
    TAX_KEY,
    TAX_RATE_KEY,
)
from rules.periods import Period
from rules.plans import SavedCard
from rules.stripe_facts import (
    Calculation,
    CardPage,
    DeclineFact,
    DisputeFact,
    DisputeStatus,
    Event,
    Fact,
    Intent,
    MembershipCopy,
    Movement,
    Page,
    PayoutFact,
    Reading,
    RefundFact,
    TransactionFact,
)
from rules.tax import Charged, StripeTax, as_rate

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
_OF_A_PAYMENT = (Movement.CHARGE, Movement.REFUND, Movement.DISPUTE)
# By a balance transaction's `reporting_category`.
_MOVEMENTS = {
    **dict.fromkeys(("charge", "charge_failure", "partial_capture_reversal"), Movement.CHARGE),
    **dict.fromkeys(("refund", "refund_failure"), Movement.REFUND),
    **dict.fromkeys(("dispute", "dispute_reversal"), Movement.DISPUTE),
    **dict.fromkeys(("payout", "payout_reversal"), Movement.PAYOUT),
    **dict.fromkeys(("fee", "tax"), Movement.FEE),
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
    has_stripe_tax = bool(_at(session, "automatic_tax", "enabled"))
    return Reading(session["status"], intent_from(intent) if intent else None, has_stripe_tax)


def intent_from(intent: Json) -> Intent:
    charge = intent.get("latest_charge")
    card = _at(charge, "payment_method_details", "card")
    saved_as = _text(charge, "payment_method") if intent.get("setup_future_usage") else None
    period = _text(intent, "metadata", PERIOD_KEY)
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
        tax=_tax_of_renewal(intent),
    )


def _tax_of_renewal(intent: Json) -> StripeTax | None:
    tax, rate, code, country = (
        _text(intent, "metadata", key)
        for key in (TAX_KEY, TAX_RATE_KEY, TAX_CODE_KEY, TAX_COUNTRY_KEY)
    )
    if tax is None:
        return None
    return StripeTax({code or "": Charged(intent["amount"], int(tax), rate)}, country)


def tax_from(line_items: Sequence[Json]) -> StripeTax:
    """A line may have several taxes, as in Canada. Its rate is their sum."""
    by_code, countries = defaultdict(list), list[str | None]()
    for item in line_items:
        by_code[_text(item, "metadata", TAX_CODE_KEY) or ""].append(item)
        countries += (_text(tax, "rate", "country") for tax in item.get("taxes") or [])

    def charged(items: list[Json]) -> Charged:
        taxes = max(items, key=lambda item: item["amount_tax"]).get("taxes") or []
        return Charged(
            sum(item["amount_total"] for item in items),
            sum(item["amount_tax"] for item in items),
            _sum_of_rates(map(_percentage_charged, taxes)),
        )

    found = {code: charged(items) for code, items in by_code.items()}
    return StripeTax(found, next(filter(None, countries), None))


def _percentage_charged(tax: Json) -> float:
    """`percentage` also counts places where the seller collects nothing."""
    effective = _at(tax, "rate", "effective_percentage")
    if effective is not None:
        return float(effective)
    return float(tax["rate"]["percentage"]) if tax["amount"] else 0.0


def calculation_from(calculation: Json) -> Calculation:
    taxes = calculation["tax_breakdown"]
    rates = (tax["tax_rate_details"]["percentage_decimal"] for tax in taxes if tax["amount"])
    countries = (_text(tax, "tax_rate_details", "country") for tax in taxes)
    return Calculation(
        calculation["id"],
        calculation["tax_amount_inclusive"],
        _sum_of_rates(rates),
        next(filter(None, countries), None),
    )


def _sum_of_rates(rates: Iterable[str | float]) -> str:
    return as_rate(sum((Decimal(str(rate)) for rate in rates), Decimal(0)))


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
    """Link can pay with a US card in place of the buyer's own, so its country is ignored."""
    return None if _at(card, "wallet", "type") == "link" else _text(card, "country")


def refund_from(refund: Json) -> RefundFact:
    return RefundFact(
        id=refund["id"],
        intent_id=_text(refund, "payment_intent"),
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


def page_from(listed: Json, read: Callable[[Json], Fact]) -> Page[Fact]:
    rows = listed["data"]
    return Page(
        [read(row) for row in rows],
        rows[-1]["id"] if listed["has_more"] else None,
        _moment(rows[-1]["created"]) if rows else None,
    )


def transaction_from(shop_id: str, transaction: Json) -> TransactionFact:
    """Its source must have been expanded."""
    source, amount = transaction["source"], transaction["amount"]
    movement = _MOVEMENTS.get(transaction["reporting_category"], Movement.OTHER)
    is_of_a_payment = movement in _OF_A_PAYMENT and isinstance(source, Mapping)
    original, currency = amount, transaction["currency"]
    if is_of_a_payment and source["currency"] != currency:
        size = source.get("amount_captured") or source["amount"]
        sign = 0 if amount == 0 else 1 if amount > 0 else -1
        original, currency = sign * size, source["currency"]
    is_our_charge = movement is Movement.CHARGE and shop_of(source) == shop_id
    return TransactionFact(
        stripe_id=transaction["id"],
        at=_moment(transaction["created"]),
        movement=movement,
        type=transaction["type"],
        amount=amount,
        fee=transaction["fee"],
        currency=transaction["currency"].upper(),
        original_amount=original,
        original_currency=currency.upper(),
        source_id=_text(source, "id"),
        intent_id=_text(source, "payment_intent") if is_of_a_payment else None,
        made_for=_text(source, "metadata", ORDER_KEY) if is_our_charge else None,
    )


def payout_from(payout: Json) -> PayoutFact:
    return PayoutFact(
        stripe_id=payout["id"],
        at=_moment(payout["created"]),
        arrives_at=_moment(payout["arrival_date"]),
        amount=payout["amount"],
        currency=payout["currency"].upper(),
        status=payout["status"],
        can_be_opened=payout["automatic"] and payout["reconciliation_status"] == "completed",
    )


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def event_from(event: Json) -> Event:
    """We read little but ids, since an event has its endpoint's API version and not ours."""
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
