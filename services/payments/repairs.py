"""What staff do about a payment or a refund that the shop cannot put right by itself."""

from models import Job, Order, Refund
from models.database import db
from models.states import RefundState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound
from rules.money import show
from rules.wording import spaced
from services import jobs, timeline
from services.locks import lock
from services.payments import ledger, refunds
from services.payments.sweep import catch_up


def try_again(order: Order, actor: Actor) -> None:
    """Read the order from Stripe now, and run its failing jobs now."""
    with lock(order) as locked:
        jobs.retry_now(Job.order_id == order.id, Job.error.is_not(None))
        timeline.record(locked, TimelineKind.STAFF_ACTION, actor, "Checked with Stripe")
    for attempt in [attempt for attempt in order.attempts if attempt.reached_stripe]:
        catch_up(attempt, actor)


def pay_what_is_owed(order: Order, refund_id: int, actor: Actor, *, through_stripe: bool) -> bool:
    """False if that refund is no longer owed."""
    with lock(order) as locked:
        refund = db.session.get(Refund, refund_id)
        if refund is None or refund.payment.order is not order:
            raise NotFound("This order has no such refund.")
        if not refund.is_owed:
            return False
        if through_stripe:
            refunds.request_again(locked, refund, actor)
        else:
            refunds.pay_by_hand(locked, refund, actor)
            ledger.catch_up(locked)
    return True


def news_of(refund: Refund) -> str:
    """Of one that is owed."""
    payment, amount = refund.payment, show(refund.amount, refund.payment.currency)
    if refund.state is RefundState.FAILED:
        return (
            f"A refund of {amount} failed ({spaced(refund.failure)}). The buyer is still owed it."
        )
    if refund.by_hand:
        return f"The buyer is owed {amount} in cash."
    if refund.state is RefundState.OWED:
        return (
            f"The buyer is owed {amount}. A dispute has left it with the shop after all, and what "
            "it paid for has ended."
        )
    if payment.is_in_dispute:
        return (
            f"The buyer is owed {amount}. It is refunded if you win the dispute, and the dispute "
            "pays it if you lose."
        )
    return (
        f"The buyer is owed {amount}, and after a dispute Stripe allows no refund of their "
        "payment. Repay it another way."
    )
