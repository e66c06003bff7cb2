"""An order's emails that the shop has stopped trying to send."""

from collections.abc import Sequence

import sqlalchemy as sa

from models import Job, Order
from models.database import db
from models.orders import TimelineKind
from models.states import JobState, advance
from rules.actors import Actor
from services import jobs, timeline
from services.orders import orders


def of(order: Order) -> Sequence[Job]:
    return db.session.scalars(
        sa.select(Job).where(Job.order_id == order.id, jobs.MAIL_GIVEN_UP)
    ).all()


def drop(order: Order, actor: Actor) -> None:
    with orders.locked(order):
        if [job for job in of(order) if advance(job, JobState.DONE, error=None)]:
            timeline.record(order, TimelineKind.STAFF_ACTION, actor, "Gave up on its unsent email")
