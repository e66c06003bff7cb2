"""Why a payment may not be kept, or an order may not stand."""

from collections.abc import Collection
from enum import StrEnum

from rules.methods import CARD, LOCAL_METHODS
from rules.stripe_facts import Intent


class Reason(StrEnum):
    EXPIRED = "expired"
    REPLACED = "replaced"
    WITHDRAWN = "withdrawn"
    CARD_COUNTRY = "card_country"
    SOLD_OUT = "sold_out"
    AMOUNT_MISMATCH = "amount_mismatch"
    PAYMENT_FAILED = "payment_failed"
    TOTAL_TOO_SMALL = "total_too_small"
    TOO_MANY_DECLINES = "too_many_declines"
    ALREADY_MEMBER = "already_member"
    MEMBERSHIP_CHANGED = "membership_changed"
    # Only for a payment, whose order was already paid or cancelled.
    ORDER_CLOSED = "order_closed"


def objection(
    intent: Intent, *, total: int, currency: str, card_countries: Collection[str], method: str
) -> Reason | None:
    """What is wrong with the payment itself. `method` is the one that its page was made for."""
    if (intent.amount, intent.currency) != (total, currency):
        return Reason.AMOUNT_MISMATCH
    if intent.refunded:
        return Reason.PAYMENT_FAILED
    # Stripe only filters by the methods we list, so what counts is the one that was really used.
    as_offered = intent.method in (CARD, method)
    proven = as_offered and proves_country(intent.method, intent.card_country, card_countries)
    return Reason.CARD_COUNTRY if card_countries and not proven else None


def proves_country(
    method: str | None, card_country: str | None, countries: Collection[str]
) -> bool:
    if method in LOCAL_METHODS:
        return LOCAL_METHODS[method].country in countries
    return method == CARD and card_country in countries
