"""Send an order's email again, to another address if the first was wrong."""

import hashlib
import secrets

from models import Job, Order
from models.jobs import JobKind
from models.orders import TimelineKind
from models.states import OrderState
from rules.actors import Actor
from rules.errors import OrderClosed
from rules.passes import new_pass_code
from services import jobs, timeline
from services.grants import credits
from services.orders import orders
from services.payments import sessions


def resend(order: Order, email: str, actor: Actor) -> None:
    """Send the confirmation or the link again, to a corrected address if it differs."""
    if email != order.email and order.state is OrderState.PENDING:
        sessions.retire_live(order, actor)
    kind = JobKind.MAIL_RESEND if order.state is OrderState.PAID else JobKind.MAIL_LINK
    with orders.locked(order):
        if order.state not in (OrderState.PAID, OrderState.PENDING):
            raise OrderClosed("Only a paid or pending order has anything to send.")
        if email != order.email:
            if any(entry.what is TimelineKind.MAIL_SENT for entry in order.timeline):
                _change_the_locks(order)
            order.email = email
            timeline.record(order, TimelineKind.DETAILS_CHANGED, actor, "email address")
        timeline.record(
            order, TimelineKind.STAFF_ACTION, actor, "Asked for its email to be sent again"
        )
        if not jobs.retry_now(
            Job.order_id == order.id, Job.kind.in_([kind, JobKind.MAIL_CONFIRMATION])
        ):
            jobs.enqueue(kind, order.id, order, occasion=f"{jobs.this_minute()}:{_digest(email)}")
        jobs.retry_now(Job.order_id == order.id, jobs.MAIL_GIVEN_UP)


def _change_the_locks(order: Order) -> None:
    """A stranger has been sent the order's address, its passes and its credits' code."""
    order.token = secrets.token_urlsafe(24)
    for line in order.lines:
        line.pass_code = line.pass_code and new_pass_code()
        if line.wallet:
            line.wallet.code = credits.new_code()


def _digest(email: str) -> str:
    return hashlib.sha256(email.encode()).hexdigest()[:8]
