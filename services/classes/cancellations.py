"""Cancel a date. A job sees it through, one order at a time, however often the process dies."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Credit, Job, Line, Order, Seat, WaitlistEntry
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import UNPAID, OrderState, SeatState
from rules.actors import WORKER, Actor, staff_actor
from rules.errors import Invalid
from rules.money import smallest_amount, spread
from rules.verdict import Reason
from services import jobs, timeline
from services.catalogue import dates
from services.classes import notices
from services.grants import credits, seats
from services.orders import orders
from services.payments import refunds


@dataclass(frozen=True)
class Due:
    """What one paid order gets."""

    order: Order
    ending: list[Line]
    # Seats of a course that goes on without this date, each with its share of the price.
    course_seats: list[tuple[Seat, int]]
    exchanged: list[Line]  # those of `ending` that become a credit

    @property
    def credits(self) -> int:
        return sum(line.by_credit or line in self.exchanged for line in self.ending)

    @property
    def money(self) -> int:
        whole = sum(refunds.worth(line) for line in self.ending if line not in self.exchanged)
        owed, payment = (
            whole + sum(share for _, share in self.course_seats),
            self.order.kept_payment,
        )
        return refunds.left_to_send(payment, owed) if payment else 0


def preview(date: ClassDate, *, as_credit: bool) -> list[Due]:
    return [_due(order, date, as_credit) for order in notices.orders_on(date, SeatState.CONFIRMED)]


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
            _pass_waitlist_on(date)
            timeline.note(actor, f"Cancelled the date {date.ref}")
    carry_on(
        db.session.scalars(
            sa.select(Job).where(Job.key == f"{JobKind.CANCEL_DATE}:{date.id}")
        ).one()
    )


def carry_on(job: Job) -> None:
    """An order that is settling is left to `fulfil`, which returns its payment."""
    date, details = db.session.get_one(ClassDate, job.subject_id), job.details
    actor = staff_actor(details["who"])
    for order in notices.orders_on(date, *SeatState):
        if order.state in (OrderState.CANCELLED, OrderState.REFUNDED):
            continue
        with orders.locked(order):
            orders.lock_belongings(order)
            if order.state in UNPAID:
                orders.cancel(order, Reason.SOLD_OUT, actor)
                _tell(order, date, details["note"], 0, 0)
            elif order.state is OrderState.PAID:
                _make_good(_due(order, date, details["as_credit"]), date, details["note"], actor)


def who_had_paid(date: ClassDate) -> Sequence[Order]:
    """When it was cancelled. Those who had left by then were not told, and are not among them."""
    told = sa.select(Job.order_id).filter_by(kind=JobKind.MAIL_CANCELLED, subject_id=date.id)
    paid = sa.select(Order).where(Order.id.in_(told), Order.paid_at.is_not(None))
    return db.session.scalars(paid.order_by(Order.id)).all()


def end_credit_bookings(job: Job) -> None:
    """A wallet's money has gone back, so the seats still to come that it paid for go too."""
    paid_for = (
        sa.select(Line)
        .join(Credit, Credit.line_id == Line.id)
        .where(Credit.wallet_id == job.subject_id)
    )
    for line in db.session.scalars(paid_for).all():
        with orders.locked(order := line.order):
            orders.lock_belongings(order)
            if order.state in UNPAID:
                orders.cancel(order, Reason.WITHDRAWN, WORKER)
            elif order.kept_payment and any(
                seat.date.starts_at > clock.now() for seat in line.booked_seats
            ):
                refunds.end_lines(order.kept_payment, [line], WORKER, as_credit=False)


def _pass_waitlist_on(date: ClassDate) -> None:
    """A course's waitlist is kept on its first date."""
    if (first := dates.booked_together(date)[0]) is not date:
        rows_changed(
            sa.update(WaitlistEntry)
            .where(WaitlistEntry.date_id == date.id)
            .values(date_id=first.id)
        )


def _due(order: Order, date: ClassDate, as_credit: bool) -> Due:
    ending, course_seats = [], []
    for line in order.lines:
        booked = line.booked_seats
        for seat in (seat for seat in booked if seat.date_id == date.id):
            if len(booked) == 1:
                ending.append(line)
            else:
                shares = spread(
                    refunds.worth(line), [1] * len(booked), smallest_amount(order.currency)
                )
                course_seats.append((seat, shares[0]))
    return Due(
        order, ending, course_seats, refunds.can_become_credit(order, ending) if as_credit else []
    )


def _make_good(due: Due, date: ClassDate, note: str, actor: Actor) -> None:
    payment = due.order.kept_payment
    if not payment or not (due.ending or due.course_seats):
        return
    _tell(due.order, date, note, due.money, due.credits)
    for seat, share in due.course_seats:
        seat.line.refunded += share
    seats.release(seat for seat, _ in due.course_seats)
    refunds.send_back(payment, sum(share for _, share in due.course_seats), actor, quiet=True)
    credits.allow_time_to_rebook(due.ending)
    refunds.end_lines(payment, due.ending, actor, as_credit=bool(due.exchanged), quiet=True)


def _tell(order: Order, date: ClassDate, note: str, money: int, credited: int) -> None:
    details = {"note": note, "money": money, "credits": credited}
    jobs.enqueue(JobKind.MAIL_CANCELLED, date.id, order, occasion=str(order.id), details=details)
