"""Tell the seller's own app of sales and refunds."""

import sqlalchemy as sa

from gateways import clock, sellers_app
from models import Job
from models.database import db, transaction
from models.jobs import JobKind
from models.states import JobState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import NotFound, NotYet
from services import jobs, timeline
from services.context import settings
from services.locks import LockedOrder, lock
from services.orders.public_order import PublicOrder


def announce(event_type: str, order: LockedOrder) -> None:
    """Queue an event. It carries the order as it is now, and not as it is when delivered."""
    if settings().app_webhook_url:
        event = {
            "type": event_type,
            "timestamp": clock.now().isoformat(),
            "data": PublicOrder.of(order).model_dump(mode="json"),
        }
        voided = sum(line.is_void for line in order.lines)
        jobs.enqueue(JobKind.APP_EVENT, order.id, order, occasion=str(voided), details=event)


def deliver(job: Job) -> None:
    """Each order's events are sent in sequence, so that "paid" never arrives after "refunded"."""
    of_order = sa.and_(
        Job.kind == JobKind.APP_EVENT, Job.order_id == job.order_id, Job.state == JobState.WAITING
    )
    if db.session.scalar(sa.select(sa.exists().where(of_order, Job.id < job.id))):
        raise NotYet("It is waiting for an earlier event of its order.")
    url = settings().app_webhook_url
    secret = settings().app_webhook_secret
    assert url
    assert secret
    sellers_app.post(url, secret.get_secret_value(), message_id(job), job.details)
    with transaction():
        jobs.retry_now(of_order, Job.id > job.id)


def message_id(job: Job) -> str:
    return f"msg_{job.details['data']['id']}_{job.id}"


def replay(job_id: int, actor: Actor) -> None:
    job = db.session.get(Job, job_id)
    if job is None or job.kind is not JobKind.APP_EVENT or job.order is None:
        raise NotFound("There is no such event.")
    with lock(job.order) as locked:
        advance(job, JobState.WAITING)
        jobs.retry_now(Job.id == job_id)
        timeline.record(locked, TimelineKind.STAFF_ACTION, actor, f"Replayed {job.details['type']}")
