"""Cancel a date. A job then deals with its orders one at a time, and can resume after a crash."""

from collections.abc import Sequence

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Departure, Job, Line, Order
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import UNPAID, OrderState, SeatState
from rules.actors import Actor, staff_actor
from rules.errors import Invalid
from rules.verdict import Reason
from services import jobs, locks, timeline
from services.catalogue import schedule
from services.classes import notices
from services.grants import balances
from services.locks import LockedOrder
from services.orders import orders
from services.orders.orders import FullyLockedOrder
from services.payments import returns
from services.payments.returns import Return


def preview(date: ClassDate, *, as_credit: bool) -> list[tuple[Order, Return]]:
    paid = notices.orders_on(date, SeatState.CONFIRMED, details=locks.FOR_LISTS)
    return [(order, _plan(order, date, as_credit)) for order in paid]


def cancel(date: ClassDate, actor: Actor, *, as_credit: bool = False, note: str = "") -> None:
    if date.ends_at <= clock.now() and not date.cancelled_at:
        raise Invalid("That class is over. If anyone is owed money, refund their order.")
    still_on = sa.update(ClassDate).where(ClassDate.id == date.id, ClassDate.cancelled_at.is_(None))
    with transaction():
        if rows_changed(still_on.values(cancelled_at=clock.now())):
            jobs.enqueue(
                JobKind.CANCEL_DATE,
                date.id,
                details={"who": actor.name, "as_credit": as_credit, "note": note},
            )
            schedule.gather_waitlist(date.product)
            timeline.note(actor, f"Cancelled the date {date.ref}")
    its_job = sa.select(Job).filter_by(kind=JobKind.CANCEL_DATE, subject_id=date.id)
    if job := db.session.scalar(its_job):
        cancel_its_orders(job)


def cancel_its_orders(job: Job) -> None:
    """Cancel the date's unpaid orders, and refund or credit its paid ones.

    An order that is settling is only locked. That makes `fulfil` read the date again, and return
    the payment.
    """
    date = db.session.get_one(ClassDate, job.subject_id)
    details = job.details
    actor = staff_actor(details["who"])
    for order in notices.orders_on(date, *SeatState):
        if order.state in (OrderState.CANCELLED, OrderState.REFUNDED):
            continue
        with orders.lock_fully(order) as locked:
            if order.state in UNPAID:
                orders.cancel(locked, Reason.SOLD_OUT, actor)
                _tell(locked, date, details["note"])
            elif order.state is OrderState.PAID:
                _refund_or_credit(locked, date, details["as_credit"], details["note"], actor)


def who_had_paid(date: ClassDate) -> Sequence[Order]:
    """The orders that had a paid seat on the date when it was cancelled."""
    turned_away = sa.select(Line.order_id).join(Departure)
    turned_away = turned_away.where(Departure.date_id == date.id, Departure.date_was_cancelled)
    query = sa.select(Order).where(Order.id.in_(turned_away)).order_by(Order.id)
    return db.session.scalars(query).all()


def _plan(order: Order, date: ClassDate, as_credit: bool) -> Return:
    on_it = [seat for line in order.lines for seat in line.booked_seats if seat.date_id == date.id]
    ending = [seat.line for seat in on_it if len(seat.line.booked_seats) == 1]
    course_seats = [seat for seat in on_it if seat.line not in ending]
    return returns.plan(order, ending, as_credit=as_credit, course_seats=course_seats)


def _refund_or_credit(
    order: FullyLockedOrder, date: ClassDate, as_credit: bool, note: str, actor: Actor
) -> None:
    planned = _plan(order, date, as_credit)
    seated = [line for line in planned.ending if line.seats]
    if not (lines := [*seated, *(seat.line for seat in planned.course_seats)]):
        return
    db.session.add_all(
        Departure(line_id=line.id, date_id=date.id, date_was_cancelled=True) for line in lines
    )
    _tell(order, date, note, planned.to_send, planned.to_gift_card)
    balances.allow_time_to_rebook(order, planned.ending)
    returns.carry_out(order, planned, actor, quiet=True)


def _tell(
    order: LockedOrder, date: ClassDate, note: str, money: int = 0, to_gift_card: int = 0
) -> None:
    details = {"note": note, "money": money, "to_gift_card": to_gift_card}
    jobs.enqueue(JobKind.MAIL_CANCELLED, date.id, order, occasion=str(order.id), details=details)
