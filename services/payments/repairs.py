"""What staff do about a payment or a refund that the shop cannot put right by itself."""

from enum import StrEnum

from models import Job, Order, Payment, Refund
from models.database import db
from models.states import RefundState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound
from rules.money import show
from rules.wording import spaced
from services import jobs, timeline
from services.locks import lock
from services.orders import orders
from services.payments import ledger, matching, refunds, sessions


def try_again(order: Order, actor: Actor) -> None:
    """Read the order from Stripe now, and run its failing jobs now."""
    with lock(order) as locked:
        jobs.retry_now(Job.order_id == order.id, Job.error.is_not(None))
        timeline.record(locked, TimelineKind.STAFF_ACTION, actor, "Checked with Stripe")
    for attempt in [attempt for attempt in order.attempts if attempt.reached_stripe]:
        sessions.settle_and_fulfil(attempt, actor)


class Remedy(StrEnum):
    THROUGH_STRIPE = "again"
    BY_HAND = "by-hand"
    WAIVE = "waive"


def remedies_for(refund: Refund) -> list[Remedy]:
    """There are none while a dispute may yet pay it, or until staff say what it was for."""
    payment = refund.payment
    if not refund.is_for_staff or payment.is_in_dispute:
        return []
    if not refund.public_id and payment.kept and payment.order.unmatched:
        return []
    possible = {
        Remedy.THROUGH_STRIPE: payment.intent_id and not payment.frozen_by_dispute,
        Remedy.BY_HAND: True,
        Remedy.WAIVE: refund.state is RefundState.IN_QUESTION,
    }
    return [remedy for remedy, is_possible in possible.items() if is_possible]


def apply_remedy(order: Order, refund_id: int, remedy: Remedy, actor: Actor) -> bool:
    """False if that remedy is no longer possible."""
    with lock(order) as alone:
        refund = db.session.get(Refund, refund_id)
        if refund is None or refund.payment.order is not order:
            raise NotFound("This order has no such refund.")
        if remedy not in remedies_for(refund):
            return False
        locked = orders.lock_dates_and_balances(alone)
        if remedy is Remedy.THROUGH_STRIPE:
            refunds.request_again(locked, refund, actor)
        elif remedy is Remedy.BY_HAND:
            refunds.pay_by_hand(locked, refund, actor)
        elif advance(refund, RefundState.WAIVED):
            refunds.record(locked, refund, actor)
        if refund.payment.kept:
            matching.match(locked, actor)
        ledger.catch_up(locked)
    return True


def note_overpayment(order: Order, actor: Actor) -> None:
    with lock(order) as locked:
        for payment in order.payments:
            if payment.overpaid:
                payment.overpaid = 0
                timeline.record(locked, TimelineKind.STAFF_ACTION, actor, "Noted an overpayment")


def news_of_overpayment(payment: Payment) -> str:
    return (
        f"After a refund in Stripe's dashboard, the buyer has had "
        f"{show(payment.overpaid, payment.currency)} more back than they paid."
    )


def news_of(refund: Refund) -> str:
    """What staff are told about a refund that needs them."""
    payment = refund.payment
    amount = show(refund.amount, refund.payment.currency)
    if refund.is_to_gift_card:
        return (
            f"{amount} that a gift card paid cannot go back to it, and what it paid for has "
            "ended. Repay it another way, unless nothing is owed."
        )
    if refund.state is RefundState.IN_QUESTION:
        return (
            f"A dispute has left {amount} with the shop after all, and what it paid for has "
            "ended. Refund it, unless the buyer had the use of it."
        )
    if payment.is_in_dispute:
        if_won = "It is refunded" if refund.state is RefundState.WITHHELD else "You repay it"
        return (
            f"The buyer is owed {amount}. {if_won} if you win the dispute, and the dispute pays "
            "it if you lose."
        )
    if refund.state is RefundState.FAILED:
        return (
            f"A refund of {amount} failed ({spaced(refund.failure)}). The buyer is still owed it."
        )
    if refund.by_hand:
        return f"The buyer is owed {amount}. They paid {payment.kind.how}."
    return (
        f"The buyer is owed {amount}, and after a dispute Stripe allows no refund of their "
        "payment. Repay it another way."
    )
