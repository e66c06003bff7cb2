"""Send an order's email again, to another address if the first was wrong."""

import hashlib

from models import Job, Order
from models.jobs import JobKind
from models.states import OrderState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import OrderClosed
from services import jobs, timeline
from services.locks import lock
from services.orders import orders
from services.payments import sessions


def resend(order: Order, email: str, actor: Actor) -> None:
    """Send the confirmation or the link again, to a corrected address if it differs."""
    if email != order.email and order.state is OrderState.PENDING:
        sessions.retire_live(order, actor)
    kind = JobKind.MAIL_RESEND if order.state is OrderState.PAID else JobKind.MAIL_LINK
    with lock(order) as locked:
        if order.state not in (OrderState.PAID, OrderState.PENDING):
            raise OrderClosed("Only a paid or pending order has anything to send.")
        if email != order.email:
            orders.change_email(locked, email)
            timeline.record(locked, TimelineKind.DETAILS_CHANGED, actor, "email address")
        asked = "Asked for its email to be sent again"
        timeline.record(locked, TimelineKind.STAFF_ACTION, actor, asked)
        if not jobs.retry_now(
            Job.order_id == order.id, Job.kind.in_([kind, JobKind.MAIL_CONFIRMATION])
        ):
            jobs.enqueue(kind, order.id, order, occasion=f"{jobs.this_minute()}:{_digest(email)}")
        jobs.retry_now(Job.order_id == order.id, jobs.MAIL_GIVEN_UP)


def _digest(email: str) -> str:
    return hashlib.sha256(email.encode()).hexdigest()[:8]
