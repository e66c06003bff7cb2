"""Return a payment that bought nothing. Every function needs a locked order."""

from datetime import timedelta

from models import Payment
from models.jobs import JobKind
from models.orders import TimelineKind
from rules.actors import Actor
from rules.verdict import Reason
from services import jobs, timeline
from services.orders import orders
from services.payments import refunds

# Checkout waits up to ten seconds for our webhook before it sends the buyer back to us.
_TIME_TO_COME_BACK = timedelta(seconds=10)


def undo_sale(payment: Payment, reason: Reason, actor: Actor) -> None:
    """The verdict was to keep the payment, but the money or a date has gone since."""
    if orders.cancel(payment.order, reason, actor):
        payment.returned_for = reason
        timeline.record(payment.order, TimelineKind.PAYMENT_RETURNED, actor, reason)
        send_back(payment, actor)


def send_back(payment: Payment, actor: Actor) -> None:
    """Refund whatever was taken and has not gone back already."""
    # After a failure it is with staff, since sending it again would only fail again.
    if payment.refundable and not payment.has_failed_refund:
        refunds.request(payment, payment.refundable, actor)
    if payment.spoken_for:
        tell_buyer(payment)


def tell_buyer(payment: Payment) -> None:
    # A refused card is explained in a dialog. The email is for a buyer who never comes to see it.
    delay = _TIME_TO_COME_BACK if payment.returned_for is Reason.CARD_COUNTRY else timedelta()
    jobs.enqueue(JobKind.MAIL_RETURNED, payment.id, payment.order, delay=delay)
