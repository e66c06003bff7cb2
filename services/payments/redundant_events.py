"""A sale brings three events, and one is enough.

Stripe tells of the payment when it tells of its session, and again when we capture it. Acting on
each would double a sale's calls to Stripe, and have them wait for each other's lock.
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
    """Whether its news has been acted on, is being, or comes in the session's own event too."""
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
        with lock(locks.read_by_id(found.order_id)) as order:  # in case the other is lost
            attempts.look_within(order, db.session.get_one(Attempt, found.id), attempts.FIRST_GAP)
    return True
