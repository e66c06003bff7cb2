"""What staff do about a payment or a refund that the shop cannot put right by itself."""

from gateways import clock
from models import Job, Order, Refund
from models.database import db
from models.orders import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound
from services import jobs, timeline
from services.orders import orders
from services.payments import refunds
from services.payments.sweep import catch_up


def try_again(order: Order, actor: Actor) -> None:
    """Read the order from Stripe now, and run its failing jobs now."""
    with orders.locked(order):
        jobs.retry_now(Job.order_id == order.id, Job.error.is_not(None))
        timeline.record(order, TimelineKind.STAFF_ACTION, actor, "Checked with Stripe")
    for attempt in [attempt for attempt in order.attempts if attempt.reached_stripe]:
        catch_up(attempt, actor)


def mend_refund(order: Order, refund_id: int, actor: Actor, *, send_again: bool) -> None:
    """Deal with a refund that failed, is withheld, or was made at Stripe for no one thing."""
    with orders.locked(order):
        refund = db.session.get(Refund, refund_id)
        if refund is None or refund.payment.order is not order:
            raise NotFound("This order has no such refund.")
        if refund.unassigned:
            refund.unassigned = 0
            timeline.record(order, TimelineKind.STAFF_ACTION, actor, "Took a refund to be goodwill")
        elif refund.is_owed or (refund.is_withheld and not send_again):
            refund.mended_at = clock.now()
            if not send_again:
                timeline.record(
                    order, TimelineKind.STAFF_ACTION, actor, "Repaid a refund another way"
                )
            elif amount := min(refund.amount, refund.payment.refundable):
                refunds.request(refund.payment, amount, actor)
