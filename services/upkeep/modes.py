"""Keep Stripe's test mode and live mode apart in one database."""

import sqlalchemy as sa

from models import Grant, Job, Line, Order, Payment
from models.database import db
from models.jobs import JobKind
from models.states import (
    BalanceState,
    JobState,
    OrderState,
    PaymentState,
    RefundState,
    advance,
    advance_where,
)
from rules.actors import staff_actor
from rules.errors import NotSetUp
from rules.verdict import Reason
from services.context import settings
from services.locks import lock
from services.orders import attempts, orders
from services.payments import voiding

_GOING_LIVE = staff_actor("going live")


def enter() -> None:
    """Run as the shop starts."""
    if settings().live:
        has_credits = Order.lines.any(Line.grants.any(Grant.balance.has(state=BalanceState.OPEN)))
        in_force = sa.or_(
            Order.state.not_in([OrderState.CANCELLED, OrderState.REFUNDED]), has_credits
        )
        for order in db.session.scalars(
            sa.select(Order).where(Order.live.is_(False), in_force)
        ).all():
            _end_test_order(order)
    elif settings().stripe_secret_key and _has_taken_real_money():
        raise NotSetUp(
            "This shop has taken real money, so a test key would let test cards buy real "
            "seats. Use the live key, or try things in another data folder."
        )


def _has_taken_real_money() -> bool:
    real = sa.exists().where(Payment.intent_id.is_not(None), Payment.order.has(live=True))
    return bool(db.session.scalar(sa.select(real)))


def _end_test_order(order: Order) -> None:
    """Its seats go back on sale, and its passes and credits stop working."""
    with lock(order) as locked:
        orders.lock_belongings(locked)
        if orders.cancel(locked, Reason.WITHDRAWN, _GOING_LIVE):
            for payment in order.payments:
                payment.returned_for = payment.returned_for or Reason.WITHDRAWN
                advance(payment, PaymentState.RELEASED)
        voiding.void_utterly(locked, order.lines, _GOING_LIVE)
        for attempt in order.attempts:
            attempts.close(locked, attempt, _GOING_LIVE, "test mode")
            attempt.may_be_paid, attempt.next_check_at = False, None
        for refund in (each for payment in order.payments for each in payment.refunds):
            advance(refund, RefundState.UNNEEDED)
        order.confirmation_done, order.unmatched = True, 0
        advance_where(Job, JobState.DONE, Job.order_id == order.id, Job.kind != JobKind.APP_EVENT)
