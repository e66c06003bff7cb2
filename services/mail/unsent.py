"""An order's emails that have yet to be sent."""

from collections.abc import Sequence

import sqlalchemy as sa

from models import Job, Order
from models.database import db
from models.jobs import JobKind
from models.timeline import TimelineKind
from rules.actors import Actor
from services import jobs, timeline
from services.locks import LockedOrder, lock


def of(order: Order) -> Sequence[Job]:
    """The order's emails that the shop has stopped trying to send."""
    return db.session.scalars(
        sa.select(Job).where(Job.order_id == order.id, jobs.MAIL_GIVEN_UP)
    ).all()


def drop(order: Order, actor: Actor) -> None:
    with lock(order) as locked:
        if [job for job in of(order) if finish(locked, job)]:
            timeline.record(locked, TimelineKind.STAFF_ACTION, actor, "Gave up on its unsent email")


def finish(order: LockedOrder, job: Job) -> bool:
    """Mark an email's job as done, because it was sent or is no longer needed."""
    order.confirmation_done |= job.kind is JobKind.MAIL_CONFIRMATION
    return jobs.mark_done(job)
