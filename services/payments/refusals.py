"""Return a payment that bought nothing."""

from datetime import timedelta

from models import Payment
from models.jobs import JobKind
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.verdict import Reason
from services import jobs, timeline
from services.grants import membership_state
from services.locks import LockedOrder
from services.orders import orders
from services.payments import ledger, refunds

# Checkout waits up to ten seconds for our webhook before it sends the buyer back to us.
_TIME_TO_COME_BACK = timedelta(seconds=10)


def undo_sale(order: LockedOrder, reason: Reason, actor: Actor) -> None:
    """Cancel a settling order and return its payment, because the money or a seat has gone."""
    if orders.cancel(order, reason, actor):
        for payment in order.tenders:
            payment.returned_for = reason
            timeline.record(order, TimelineKind.PAYMENT_RETURNED, actor, reason)
            send_back(order, payment, actor)
        ledger.catch_up(order)


def send_back(order: LockedOrder, payment: Payment, actor: Actor) -> None:
    """Refund whatever was taken and is not going back already."""
    if payment.refundable:
        refunds.request(order, payment, payment.refundable, actor)
    if payment.promised:
        tell_buyer(order, payment)


def tell_buyer(order: LockedOrder, payment: Payment) -> None:
    # A refused card is explained in a dialog. The email is for a buyer who never comes to see it.
    delay = _TIME_TO_COME_BACK if payment.returned_for is Reason.CARD_COUNTRY else timedelta()
    if not payment.refusal_mailed:
        payment.refusal_mailed = True
        if payment.saved_card:
            membership_state.forget_card(payment.saved_card)
        jobs.enqueue(JobKind.MAIL_RETURNED, payment.id, order, delay=delay)
