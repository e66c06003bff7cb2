"""Keep Stripe's test mode and live mode apart in one database."""

import sqlalchemy as sa

from models import Grant, Job, Line, Order, Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.states import (
    REFUNDS_FOR_STAFF,
    BalanceState,
    JobState,
    OrderState,
    PaymentState,
    RefundState,
    advance,
    advance_each,
    advance_where,
)
from rules.actors import staff_actor
from rules.errors import NotSetUp
from rules.verdict import Reason
from services.catalogue import samples
from services.context import accounts
from services.grants import balances, codes
from services.locks import lock
from services.orders import attempts, orders
from services.payments import voiding

_GOING_LIVE = staff_actor("going live")

# A test card that was refused can be on an order that was then paid in real cash.
IS_REAL_MONEY = sa.and_(
    Payment.intent_id.is_not(None), Payment.returned_for.is_(None), Payment.order.has(live=True)
)

_HAS_AN_EFFECT = sa.or_(
    Order.state.not_in([OrderState.CANCELLED, OrderState.REFUNDED]),
    Order.lines.any(Line.grants.any(Grant.balance.has(state=BalanceState.OPEN))),
    Order.reservation.has(released_at=None),
    Order.unmatched > 0,
    Order.payments.any(
        sa.or_(
            Payment.overpaid > 0,
            Payment.refunds.any(Refund.state.in_([*REFUNDS_FOR_STAFF, RefundState.REQUESTED])),
            Payment.disputes.any(needs_staff=True),
        )
    ),
)


def enter() -> None:
    """Run as the shop starts, and when it goes live."""
    if accounts().live:
        samples.end()
        unfinished = sa.select(Order).where(Order.live.is_(False), _HAS_AN_EFFECT)
        for order in db.session.scalars(unfinished).all():
            _end_test_order(order)
    elif has_taken_real_money():
        raise NotSetUp(
            "This shop has taken real money, so it needs its live key: a test key would let "
            "test cards buy real things. Set HOLDFIRST_STRIPE_SECRET_KEY, or try things in another "
            "data folder."
        )


def has_taken_real_money() -> bool:
    return bool(db.session.scalar(sa.select(sa.exists().where(IS_REAL_MONEY))))


def _end_test_order(order: Order) -> None:
    """Its seats and its code's use go back, what it gave stops working, and nothing is owed."""
    with lock(order) as alone:
        locked = orders.lock_dates_and_balances(alone)
        if orders.cancel(locked, Reason.WITHDRAWN, _GOING_LIVE):
            for payment in order.payments:
                payment.returned_for = payment.returned_for or Reason.WITHDRAWN
                advance(payment, PaymentState.RELEASED)
        voiding.void_and_close_balances(locked, order.lines, _GOING_LIVE)
        balances.restore_money(locked)  # a real gift card may have paid a part
        codes.release(locked, Reason.WITHDRAWN)
        for attempt in order.attempts:
            attempts.close(locked, attempt, _GOING_LIVE, "test mode")
            attempt.may_be_paid, attempt.next_check_at = False, None
        for payment in order.payments:
            payment.overpaid = 0
            advance_each(payment.refunds, RefundState.UNNEEDED)
            for dispute in payment.disputes:
                dispute.needs_staff = False
        order.confirmation_done, order.unmatched = True, 0
        advance_where(Job, JobState.DONE, Job.order_id == order.id, Job.kind != JobKind.APP_EVENT)
