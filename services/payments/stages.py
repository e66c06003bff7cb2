"""Where an order stands, as its buyer should be told, and what to do when the buyer comes back."""

from datetime import timedelta
from enum import StrEnum

from gateways import clock
from models import Attempt, Order
from models.states import UNPAID, OrderState, PaymentState, RefundState
from rules.actors import BUYER
from rules.errors import UpstreamError
from rules.language import pgettext
from rules.return_urls import origin_of
from rules.verdict import Reason
from services.context import settings
from services.locks import lock
from services.orders import attempts
from services.payments.settle import settle

# However often the order page is loaded, Stripe is read no more than once in this time.
_BETWEEN_LOOKS = timedelta(seconds=10)


class Stage(StrEnum):
    PAYABLE = "payable"
    CONFIRMING = "confirming"
    PROCESSING = "processing"
    LAPSED = "lapsed"
    PAID = "paid"
    REFUNDED = "refunded"
    CANCELLED = "cancelled"


def stage_of(order: Order) -> Stage:
    if order.state is OrderState.SETTLING:
        return Stage.CONFIRMING
    if order.paid_at:
        return Stage(order.state)
    if order.awaits_bank:
        return Stage.PROCESSING
    if any(attempt.buyer_returned for attempt in order.attempts):
        return Stage.CONFIRMING
    if order.state is OrderState.CANCELLED:
        return Stage.CANCELLED
    in_time = order.state is OrderState.PENDING and clock.now() < order.deadline
    return Stage.PAYABLE if in_time else Stage.LAPSED


def in_a_word(order: Order) -> str:
    """The order's tag in a buyer's list. If it has ended in several ways, it names each."""
    words = {
        Stage.PAYABLE: pgettext("an order is", "not paid"),
        Stage.CONFIRMING: pgettext("an order is", "confirming"),
        Stage.PROCESSING: pgettext("an order is", "processing"),
        Stage.LAPSED: pgettext("an order is", "lapsed"),
        Stage.PAID: pgettext("an order is", "paid"),
        Stage.REFUNDED: pgettext("an order is", "refunded"),
        Stage.CANCELLED: pgettext("an order is", "cancelled"),
        "refund owed": pgettext("an order is", "refund owed"),
        "being refunded": pgettext("an order is", "being refunded"),
        "exchanged for credit": pgettext("an order is", "exchanged for credit"),
        "lost in a dispute": pgettext("an order is", "lost in a dispute"),
        "ended": pgettext("an order is", "ended"),
    }
    if (stage := stage_of(order)) is not Stage.REFUNDED:
        return words[stage]
    return ", ".join(words[ending] for ending in order.endings)


def is_final(order: Order) -> bool:
    """Whether the order page has nothing more to wait for."""
    if order.state in (*UNPAID, OrderState.SETTLING):
        return False
    if not order.paid_at and any(attempt.may_be_paid for attempt in order.attempts):
        return False
    return not any(
        payment.state is PaymentState.AUTHORISED
        or any(refund.state is RefundState.REQUESTED for refund in payment.refunds)
        for payment in order.payments
    )


def buyer_is_looking(order: Order, *, back_from_stripe: bool) -> None:
    """Have the sweep look soon, in case the webhook is lost."""
    if not any(attempt.may_be_paid for attempt in order.attempts):
        return
    with lock(order) as locked:
        for attempt in order.attempts:
            if attempt.may_be_paid:
                attempt.buyer_returned |= back_from_stripe
                rested = (attempt.checked_at or attempt.created_at) + _BETWEEN_LOOKS
                attempts.look_within(locked, attempt, max(rested - clock.now(), timedelta()))


def buyer_returns(attempt: Attempt) -> None:
    """Settle for a buyer who is back from Stripe. If that fails, the order page takes over."""
    if attempt.payment and attempt.order.paid_at and attempt.payment.kept:
        return  # the webhook came first, as it usually does
    try:
        settle(attempt, BUYER)
    except UpstreamError:
        buyer_is_looking(attempt.order, back_from_stripe=True)


def show_refusal(attempt: Attempt) -> bool:
    """Whether to show the dialog for a refused card. If the buyer will see it, no email is sent."""
    payment = attempt.payment
    if not payment or payment.returned_for is not Reason.CARD_COUNTRY:
        return False
    if payment.state is not PaymentState.RELEASED:
        return False
    with lock(attempt.order):
        # The dialog is in our own layout, so it cannot appear on the seller's site.
        payment.refusal_shown = origin_of(attempt.terms["cancel_url"]) == settings().public_url
    return True
