"""The one place where access is granted."""

from gateways import clock
from models import Order
from models.jobs import JobKind
from models.orders import Happening
from models.states import OrderState, PaymentState, advance
from rules.text import random_code
from rules.verdict import Reason
from services import codes, jobs, returns, seats, timeline


def fulfil(order: Order, who: str) -> None:
    """Needs a locked order. Does nothing unless it is settling and its money has been taken."""
    payment = order.kept_payment
    if order.state is not OrderState.SETTLING or not payment:
        return
    if payment.state is not PaymentState.CAPTURED:
        return
    if payment.amount != order.total:  # part of it was captured in Stripe's dashboard
        returns.undo_sale(payment, Reason.AMOUNT_MISMATCH, who)
    elif payment.refunded or payment.frozen_by_dispute:
        returns.undo_sale(payment, Reason.PAYMENT_FAILED, who)
    elif seats.any_date_is_off(order.seats):
        returns.undo_sale(payment, Reason.SOLD_OUT, who)
    elif advance(order, OrderState.PAID, paid_at=clock.now()):
        _grant(order, who)


def _grant(order: Order, who: str) -> None:
    seats.confirm(order.seats)
    codes.redeem(order)
    for line in order.lines:
        line.granted_at = clock.now()
        if line.seats:
            line.pass_code = random_code(4, 4, 4)  # 59 bits
    timeline.record(order, Happening.PAID, who)
    jobs.enqueue(JobKind.MAIL_CONFIRMATION, order.id, order)
