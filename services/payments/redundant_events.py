"""Skip the two events of a sale that bring no news.

Beside the session's event, Stripe sends one when the payment is authorised and one when we capture
it. Acting on all three would double our calls to Stripe, and they would wait for each other's lock.
"""

from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Attempt, Order, Payment
from models.database import db
from models.states import AttemptState, PaymentState
from rules.stripe_facts import Event
from services import locks
from services.locks import lock
from services.orders import attempts

_AUTHORISED, _TAKEN = "payment_intent.amount_capturable_updated", "payment_intent.succeeded"
_LONGEST_WAIT = timedelta(minutes=1)
_PROGRESS = (
    sa.select(Attempt.id, Attempt.order_id, Attempt.state, Attempt.next_check_at, Order.paid_at)
    .add_columns(Payment.state.label("payment_state"), Payment.created_at.label("kept_at"))
    .join(Attempt.order)
    .outerjoin(Payment, sa.and_(Payment.attempt_id == Attempt.id, Payment.returned_for.is_(None)))
    .where(Order.public_id == sa.bindparam("order"))
)


def can_skip(event: Event) -> bool:
    """Whether the payment is dealt with, is being, or will be when the session's event comes."""
    if event.type not in (_AUTHORISED, _TAKEN):
        return False
    rows = db.session.connection().execute(_PROGRESS, {"order": event.order}).all()
    found = next((row for row in rows if str(row.id) == event.attempt), None)
    if found is None:
        return False
    if found.kept_at and found.paid_at:
        return True
    is_being_captured = (
        event.type == _TAKEN
        and found.payment_state is PaymentState.AUTHORISED
        and clock.now() < found.kept_at + attempts.FIRST_GAP
    )
    if not (is_being_captured or found.state is AttemptState.OPEN):
        return False
    if not found.next_check_at or found.next_check_at > clock.now() + _LONGEST_WAIT:
        with lock(locks.read_by_id(found.order_id)) as order:  # in case that event is lost
            attempts.look_within(order, db.session.get_one(Attempt, found.id), attempts.FIRST_GAP)
    return True
