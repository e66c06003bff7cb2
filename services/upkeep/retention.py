"""Forget what the shop no longer needs. Sales, and all that is about money taken, stay."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import (
    Attempt,
    ClassDate,
    Decline,
    Job,
    Line,
    Order,
    Payment,
    Reservation,
    Seat,
    Subscriber,
    TimelineEntry,
    WaitlistEntry,
)
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import JobState, OrderState, PaymentState
from services.context import settings
from services.orders import orders
from services.upkeep import privacy

_FUNNEL_NEEDS = timedelta(days=400)  # it looks back a year
_ORDERS_TO_A_RUN, _JOBS_TO_A_RUN = 1000, 50_000
# Nothing can ask for one of these again under its old key: a change of state guards it, or its key
# is of a moment that has passed. For any other kind the row is the guard, and it names no buyer.
_DISPENSABLE = (
    JobKind.APP_EVENT,
    JobKind.IMPORT,
    JobKind.MAIL_CHANGED,
    JobKind.MAIL_CONSENT,
    JobKind.MAIL_NOTICE,
    JobKind.MAIL_NURTURE,
    JobKind.MAIL_PASSWORD,
    JobKind.MAIL_REMINDER,
    JobKind.MAIL_RESEND,
    JobKind.MAIL_SIGN_IN,
    JobKind.MAIL_WAIT_OVER,
    JobKind.MAIL_WAIT_REQUEST,
    JobKind.MAIL_WAITING,
    JobKind.READ_PAYMENT,
    JobKind.REFUND,
)


def apply() -> None:
    now = clock.now()
    old = now - timedelta(days=settings().retention_days)
    finished = sa.select(Job.id).where(
        Job.state == JobState.DONE, Job.run_at < old, Job.kind.in_(_DISPENSABLE)
    )
    past_dates = sa.select(ClassDate.id).where(ClassDate.starts_at < old)
    for statement in (
        sa.delete(Job).where(Job.id.in_(finished.limit(_JOBS_TO_A_RUN))),
        sa.delete(WaitlistEntry).where(WaitlistEntry.date_id.in_(past_dates)),
        sa.delete(Subscriber).where(Subscriber.confirmed_at.is_(None), Subscriber.asked_at < old),
    ):
        with transaction():
            rows_changed(statement)
    _anonymise_abandoned(old)
    _delete_abandoned(min(old, now - _FUNNEL_NEEDS))


def _abandoned(before: datetime) -> sa.Select[Order]:
    return (
        sa.select(Order)
        .limit(_ORDERS_TO_A_RUN)
        .where(
            Order.state == OrderState.CANCELLED,
            Order.created_at < before,
            ~Order.payments.any(Payment.state != PaymentState.RELEASED),
            ~Order.attempts.any(Attempt.next_check_at.is_not(None)),
            ~sa.exists().where(Job.order_id == Order.id, Job.state == JobState.WAITING),
        )
    )


def _anonymise_abandoned(before: datetime) -> None:
    due = _abandoned(before).where(Order.anonymised_at.is_(None)).with_only_columns(Order.id)
    for order_id in db.session.scalars(due).all():
        with orders.locked(order := db.session.get_one(Order, order_id)):
            privacy.forget_buyer(order)
            # With no address, none of its mail can be sent again.
            rows_changed(sa.delete(Job).where(Job.order_id == order_id))


def _delete_abandoned(before: datetime) -> None:
    """One with a request key stays, or that request could make a second order."""
    due = (
        _abandoned(before)
        .with_only_columns(Order.id)
        .where(
            Order.request_key.is_(None),
            ~Order.payments.any(),
            ~sa.exists().where(WaitlistEntry.order_id == Order.id),
        )
    )
    with transaction():
        ids = db.session.scalars(due.with_for_update(skip_locked=True)).all()
        lines = sa.select(Line.id).where(Line.order_id.in_(ids))
        rows_changed(sa.delete(Seat).where(Seat.line_id.in_(lines)))
        for model in (Line, Attempt, Decline, Reservation, TimelineEntry, Job):
            rows_changed(sa.delete(model).where(model.order_id.in_(ids)))
        rows_changed(sa.delete(Order).where(Order.id.in_(ids)))
