"""Forget what the shop no longer needs. Sales, and all that is about money taken, stay."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import (
    Attempt,
    CartRow,
    ClassDate,
    Counter,
    Decline,
    Job,
    Line,
    Order,
    Payment,
    Reservation,
    Seat,
    SentMail,
    SignIn,
    SignInLink,
    Submission,
    Subscriber,
    TimelineEntry,
    Upload,
    WaitlistEntry,
    WaitlistRequest,
)
from models.database import db, rows_changed, transaction
from models.states import JobState, OrderState, PaymentState
from services import locks
from services.classes import waitlist_requests
from services.context import settings
from services.locks import lock
from services.upkeep import privacy

_FUNNEL_NEEDS = timedelta(days=400)  # it looks back a year
_ORDERS_TO_A_RUN, _JOBS_TO_A_RUN = 1000, 50_000

_ABANDONED = (
    sa.select(Order.id)
    .limit(_ORDERS_TO_A_RUN)
    .where(
        Order.state == OrderState.CANCELLED,
        Order.created_at < sa.bindparam("before"),
        ~Order.payments.any(Payment.state != PaymentState.RELEASED),
        ~Order.attempts.any(Attempt.next_check_at.is_not(None)),
        ~sa.exists().where(Job.order_id == Order.id, Job.state == JobState.WAITING),
    )
)
_TO_ANONYMISE = _ABANDONED.where(Order.anonymised_at.is_(None))
# An order with a request key stays, or that request could make a second order. So does one that
# used credits or a gift card, since the balance's entries refer to it.
_TO_DELETE = _ABANDONED.where(
    Order.request_key.is_(None),
    ~Order.payments.any(),
    ~Order.lines.any(Line.by_credit),
    Order.gift_amount == 0,
    ~sa.exists().where(WaitlistEntry.order_id == Order.id),
).with_for_update(skip_locked=True)


def forget_short_lived() -> None:
    now = clock.now()
    yesterday = now - timedelta(days=1)
    _run_each(
        sa.delete(CartRow).where(CartRow.changed_at < now - timedelta(days=30)),
        sa.delete(Counter).where(Counter.resets_at < now),
        # A file to import is full of names, so it is kept no longer than a preview needs.
        sa.delete(Upload).where(Upload.created_at < yesterday),
        sa.delete(SignInLink).where(SignInLink.created_at < yesterday),
        sa.delete(SignIn).where(SignIn.ends_at <= now),
        sa.delete(Submission).where(Submission.created_at < yesterday),
        sa.delete(WaitlistRequest).where(
            WaitlistRequest.created_at < now - waitlist_requests.LASTS
        ),
    )


def apply() -> None:
    now = clock.now()
    old = now - timedelta(days=settings().retention_days)
    finished = sa.select(Job.id).where(Job.state == JobState.DONE, Job.run_at < old)
    old_mail = sa.select(SentMail.id).where(SentMail.at < old)
    past_dates = sa.select(ClassDate.id).where(ClassDate.starts_at < old)
    _run_each(
        sa.delete(Job).where(Job.id.in_(finished.limit(_JOBS_TO_A_RUN))),
        sa.delete(SentMail).where(SentMail.id.in_(old_mail.limit(_JOBS_TO_A_RUN))),
        sa.delete(WaitlistEntry).where(WaitlistEntry.date_id.in_(past_dates)),
        sa.delete(Subscriber).where(Subscriber.confirmed_at.is_(None), Subscriber.asked_at < old),
    )
    _anonymise_abandoned(old)
    _delete_abandoned(min(old, now - _FUNNEL_NEEDS))


def _run_each(*statements: sa.Delete) -> None:
    for statement in statements:
        with transaction():
            rows_changed(statement)


def _anonymise_abandoned(before: datetime) -> None:
    for order_id in db.session.scalars(_TO_ANONYMISE, {"before": before}).all():
        with lock(locks.read_by_id(order_id)) as order:
            privacy.forget_buyer(order)
            # With no address, none of its mail can be sent again.
            rows_changed(sa.delete(Job).where(Job.order_id == order_id))


def _delete_abandoned(before: datetime) -> None:
    with transaction():
        if not (ids := db.session.scalars(_TO_DELETE, {"before": before}).all()):
            return
        lines = sa.select(Line.id).where(Line.order_id.in_(ids))
        rows_changed(sa.delete(Seat).where(Seat.line_id.in_(lines)))
        for model in (Line, Attempt, Decline, Reservation, TimelineEntry, Job):
            rows_changed(sa.delete(model).where(model.order_id.in_(ids)))
        rows_changed(sa.delete(Order).where(Order.id.in_(ids)))
