"""Queue mail to a date's attendees. Each gets a message of their own."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.sql.base import ExecutableOption

from gateways import clock
from models import ClassDate, Job, Line, Order, Seat
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.orders import Channel
from models.states import SeatState
from rules.actors import Actor
from services import jobs, timeline

_REMINDER_AHEAD = timedelta(hours=24)


def orders_on(
    date: ClassDate, *states: SeatState, details: Sequence[ExecutableOption] = ()
) -> Sequence[Order]:
    seated = (
        sa.select(Line.order_id)
        .join(Line.seats)
        .where(Seat.date_id == date.id, Seat.state.in_(states))
    )
    query = sa.select(Order).where(Order.id.in_(seated)).options(*details)
    return db.session.scalars(query.order_by(Order.id)).all()


def announce_new_time(job: Job) -> None:
    """Those still paying are told too, since they chose the old time."""
    with transaction():
        date = db.session.get(ClassDate, job.subject_id)
        for order in orders_on(date, SeatState.HELD, SeatState.CONFIRMED) if date else ():
            if order.id <= job.details["newest_order"]:
                occasion = f"{order.id}:{job.details['revision']}"
                jobs.enqueue(
                    JobKind.MAIL_CHANGED,
                    job.subject_id,
                    order,
                    occasion=occasion,
                    details=job.details,
                )


def write_to(date: ClassDate, subject: str, message: str, once: str, actor: Actor) -> int:
    """Returns how many people. The same `once` sends nothing more."""
    with transaction():
        people = {
            order.email: order for order in orders_on(date, SeatState.CONFIRMED) if order.email
        }
        for order in people.values():
            details = {"subject": subject, "message": message}
            jobs.enqueue(
                JobKind.MAIL_NOTICE, date.id, order, occasion=f"{order.id}:{once}", details=details
            )
        timeline.note(actor, f"Wrote to the attendees of {date.ref}: {subject}")
    return len(people)


def queue_reminders() -> None:
    now = clock.now()
    is_due = sa.and_(
        ClassDate.starts_at.between(now, now + _REMINDER_AHEAD),
        ClassDate.reminded_at.is_(None),
        ClassDate.cancelled_at.is_(None),
    )
    for date in db.session.scalars(sa.select(ClassDate).where(is_due)).all():
        with transaction():
            if rows_changed(
                sa.update(ClassDate).where(ClassDate.id == date.id, is_due).values(reminded_at=now)
            ):
                _remind(date)


def _remind(date: ClassDate) -> None:
    for order in orders_on(date, SeatState.CONFIRMED):
        if order.channel is not Channel.IMPORT:  # the system that it came from may remind them
            jobs.enqueue(
                JobKind.MAIL_REMINDER, date.id, order, occasion=f"{order.id}:{date.revision}"
            )
