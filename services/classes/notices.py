"""Queue mail to a date's attendees. Each gets a message of their own."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.sql.base import ExecutableOption

from gateways import clock
from models import ClassDate, Job, Line, Order, Seat
from models.database import db, id_of, rows_changed, transaction
from models.jobs import JobKind
from models.orders import Channel
from models.states import SeatState
from rules.actors import Actor
from rules.products import Product
from rules.wording import count
from services import jobs, timeline
from services.catalogue import dates
from services.grants import seats

_REMINDER_AHEAD = timedelta(hours=24)
_PAID = (SeatState.CONFIRMED,)


def orders_on(
    date: ClassDate, *states: SeatState, details: Sequence[ExecutableOption] = ()
) -> Sequence[Order]:
    return _booked_on([date.id], *states, details=details)


def announce_new_time(job: Job) -> None:
    """Buyers who have yet to pay are told too, since they chose the old time."""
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


def who_is_emailed(on: Collection[ClassDate], *, of_new_time: bool) -> list[str]:
    """The consequence that staff are shown before such a change. Empty if nobody has booked."""
    readers = count_readers(on, (*_PAID, SeatState.HELD) if of_new_time else _PAID)
    news = "the new time" if of_new_time else "the new venue or teacher"
    buyers = count(readers, "buyer")
    return [f"We email {buyers} about {news}, for each booking of theirs."] if readers else []


def dates_in_a_new_place(edited: Product) -> list[ClassDate]:
    """The coming dates with bookings whose venue or teacher this edit of their product changes."""
    return [
        date
        for date in dates.to_come(ClassDate.product.has(slug=edited.slug), ClassDate.taken > 0)
        if (date.venue or edited.venue, date.teacher or edited.teacher) != (date.where, date.who)
    ]


def queue_new_place(on: Sequence[ClassDate]) -> None:
    """For dates of one product. Needs the transaction that changes their venue or teacher."""
    if locked := seats.lock_dates(map(id_of, on)) if on else []:
        jobs.enqueue(
            JobKind.ANNOUNCE_NEW_PLACE,
            locked[0].id,
            occasion=f"{locked[0].ref}:{locked[0].place_changes}",
            details={"dates": [date.id for date in locked]},
        )


def announce_new_place(job: Job) -> None:
    """One email for an order, however many of its dates it is about."""
    with transaction():
        for order in _booked_on(job.details["dates"], SeatState.CONFIRMED):
            jobs.enqueue(
                JobKind.MAIL_NEW_PLACE, order.id, order, occasion=str(job.id), details=job.details
            )


def _booked_on(
    date_ids: Collection[int], *states: SeatState, details: Sequence[ExecutableOption] = ()
) -> Sequence[Order]:
    query = sa.select(Order).where(_has_seat_on(date_ids, states))
    return db.session.scalars(query.options(*details).order_by(Order.id)).all()


def _has_seat_on(date_ids: Collection[int], states: Sequence[SeatState]) -> sa.ColumnElement[bool]:
    seated = sa.select(Line.order_id).join(Line.seats).where(Seat.date_id.in_(date_ids))
    return Order.id.in_(seated.where(Seat.state.in_(states)))


def count_readers(on: Collection[ClassDate], states: Sequence[SeatState] = _PAID) -> int:
    """How many email addresses the orders on these dates have."""
    query = sa.select(sa.func.count(Order.email.distinct())).where(Order.email != "")
    return db.session.scalars(query.where(_has_seat_on([each.id for each in on], states))).one()


def _readers_of(date: ClassDate) -> list[Order]:
    """The date's paid orders, one for each email address."""
    paid = orders_on(date, SeatState.CONFIRMED)
    return list({order.email: order for order in paid if order.email}.values())


def write_to(date: ClassDate, subject: str, message: str, once: str, actor: Actor) -> int:
    """Returns how many people it goes to. A repeat with the same `once` sends nothing more."""
    with transaction():
        people = _readers_of(date)
        for order in people:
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
