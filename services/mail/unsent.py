"""An order's emails that the shop has stopped trying to send."""

from collections.abc import Sequence

import sqlalchemy as sa

from models import Job, Order
from models.database import db
from models.jobs import MAIL
from models.orders import TimelineKind
from models.states import JobState, advance
from services import jobs, timeline
from services.sale import orders

GIVEN_UP = sa.and_(Job.state == JobState.FAILED, Job.kind.in_(MAIL))


def of(order: Order) -> Sequence[Job]:
    return db.session.scalars(sa.select(Job).where(Job.order_id == order.id, GIVEN_UP)).all()


def try_again(order: Order) -> None:
    """Needs a locked order."""
    jobs.retry_now(Job.order_id == order.id, GIVEN_UP)


def drop(order: Order, who: str) -> None:
    with orders.locked(order):
        if [job for job in of(order) if advance(job, JobState.DONE, error=None)]:
            timeline.record(order, TimelineKind.STAFF_ACTION, who, "Gave up on its unsent email")
