"""Orders, payments and jobs that need attention from staff."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from gateways import clock
from models import Attempt, Dispute, Job, Order, Payment, Refund
from models.database import db
from models.jobs import STAFF_MAIL, JobKind
from models.states import (
    REFUNDS_FOR_STAFF,
    AttemptState,
    JobState,
    OrderState,
    PaymentState,
    RefundState,
)
from rules.stripe_facts import DisputeStatus
from rules.wording import as_sentence, spaced
from services import jobs, locks
from services.classes import offline_scans
from services.context import accounts
from services.payments import disputes, matching, repairs
from services.upkeep.concerns import SILENCE, Concern

_STUCK_AFTER = timedelta(minutes=5)
MOST_OF_A_KIND = 20
_UNDONE = sa.and_(Job.state.in_([JobState.WAITING, JobState.FAILED]), ~jobs.MAIL_GIVEN_UP)


def find(most: int | None = MOST_OF_A_KIND) -> list[Concern]:
    return [
        *_stuck_payments(most),
        *_owed_refunds(most),
        *_unmatched_money(most),
        *_disputes(most),
        *_refused_charges(most),
        *_jobs(most),
        *_door_clashes(most),
    ]


def _stuck_payments(most: int | None) -> Iterator[Concern]:
    since = clock.now() - _STUCK_AFTER
    unfinished = sa.or_(
        Payment.state == PaymentState.AUTHORISED, Payment.order.has(state=OrderState.SETTLING)
    )
    stuck = sa.or_(
        sa.exists().where(Payment.attempt_id == Attempt.id, unfinished, Payment.created_at < since),
        sa.and_(Attempt.state == AttemptState.CLOSING, Attempt.order.has(Order.closes_at < since)),
    )
    for attempt in _some(most, Attempt, Attempt.order, Attempt.next_check_at.is_not(None), stuck):
        what = "A payment is unfinished" if attempt.payment else "A payment page will not close"
        yield Concern(
            "stuck payment",
            f"{what}. The shop keeps trying Stripe.",
            attempt.order,
            key=f"attempt {attempt.id}",
        )


def _refused_charges(most: int | None) -> Iterator[Concern]:
    """Renewals that Stripe refused without asking the bank."""
    refused = sa.and_(Attempt.is_decline_final.is_not(None), Attempt.intent_id.is_(None))
    renewals = sa.and_(Order.state == OrderState.PENDING, Order.membership_id.is_not(None))
    text = "Stripe refused to charge a member's card, so they have a link. The timeline says why."
    for order in _orders(most, sa.and_(renewals, Order.attempts.any(refused))):
        yield Concern("renewal", text, order, key=f"order {order.id}")


def _owed_refunds(most: int | None) -> Iterator[Concern]:
    for_staff = sa.select(Payment.order_id).join(Refund).where(Refund.state.in_(REFUNDS_FOR_STAFF))
    # An open dispute may yet pay it, and is on the list itself.
    for_staff = for_staff.where(~Payment.disputes.any(status=DisputeStatus.OPEN))
    for order in _orders(most, Order.id.in_(for_staff)):
        for refund in (each for payment in order.payments for each in payment.refunds):
            if refund.is_for_staff and not refund.payment.is_in_dispute:
                yield Concern(
                    _REFUND_KINDS[refund.state],
                    repairs.news_of(refund),
                    order,
                    key=f"refund {refund.id}",
                )
    for payment in _some(most, Payment, Payment.order, Payment.overpaid > 0):
        yield Concern(
            "overpaid", repairs.news_of_overpayment(payment), payment.order, key=payment.id
        )


_REFUND_KINDS = {
    RefundState.FAILED: "failed refund",
    RefundState.WITHHELD: "withheld refund",
    RefundState.OWED: "refund owed",
    RefundState.IN_QUESTION: "dispute",
}


def _unmatched_money(most: int | None) -> Iterator[Concern]:
    for order in _orders(most, Order.unmatched > 0):
        # More money going back is news, even while staff have yet to match the first.
        lost = [each.id for payment in order.tenders for each in payment.disputes if each.loss]
        at_stripe = [each.id for each in order.refunds if not each.public_id]
        key = f"order {order.id}, loss {max(lost, default=0)}, refund {max(at_stripe, default=0)}"
        kind = "dispute" if order.lost else "partial refund"
        news = matching.news_of(order) + disputes.news_of_gift_cards(order)
        yield Concern(kind, news, order, key=key)


def _disputes(most: int | None) -> Iterator[Concern]:
    has_news = Order.id.in_(sa.select(Payment.order_id).join(Dispute).where(Dispute.needs_staff))
    for order in _orders(most, has_news):
        for dispute in (each for payment in order.payments for each in payment.disputes):
            if dispute.needs_staff:
                key = f"{dispute.id} {dispute.status}"
                yield Concern("dispute", disputes.news_of(dispute), order, key=key)


def _door_clashes(most: int | None) -> Iterator[Concern]:
    for party in offline_scans.lately_clashed(most):
        if party.troubles:
            text = " ".join([*party.troubles, "A phone had no signal."])
            key = f"order {party.order.id}, date {party.arrivals[0].date_id}"
            yield Concern("door", text, party.order, key=key)


def _orders(most: int | None, condition: sa.ColumnElement[bool]) -> Sequence[Order]:
    query = sa.select(Order).where(condition).options(*locks.FOR_LISTS)
    return db.session.scalars(query.limit(most)).all()


def _jobs(most: int | None) -> Iterator[Concern]:
    for job in _some(most, Job, Job.order, jobs.MAIL_GIVEN_UP, Job.order_id.is_not(None)):
        fate = "may not have arrived" if job.may_have_arrived else "was not sent"
        yield _keyed_by_job(job, Concern("mail", f"An email {fate}. {job.error}", job.order))
    for job in _some(
        most, Job, Job.order, _UNDONE, Job.tries >= jobs.STUCK_AT, Job.error.is_not(None)
    ):
        yield _keyed_by_job(job, _about_job(job))


def _keyed_by_job(job: Job, concern: Concern) -> Concern:
    """Give it a key. Jobs that all wait for the mail server, or for the seller's app, share one."""
    is_outage = job.state is JobState.WAITING and (
        job.kind.is_mail or job.kind is JobKind.APP_EVENT
    )
    key = "waiting" if is_outage else f"job {job.id} {job.state}"
    # Staff's own emails raise no alert, or each alert that failed would cause another.
    return replace(concern, key=key, is_mailed=job.kind not in STAFF_MAIL)


def unfinished_for(order: Order) -> list[Concern]:
    """The order's jobs that are failing or late, except emails that have been given up."""
    undone = sa.select(Job).where(Job.order_id == order.id, _UNDONE).order_by(Job.id)
    return [
        _about_job(job)
        for job in db.session.scalars(undone)
        if job.error or job.kind is JobKind.REFUND or _has_waited(job)
    ]


def _has_waited(job: Job) -> bool:
    return job.run_at < clock.now() - SILENCE or (job.kind.is_mail and not accounts().smtp_url)


def _about_job(job: Job) -> Concern:
    other = _OTHER_JOBS.get(job.kind, ("job", f"The job to {spaced(job.kind)}"))
    kind, what = ("mail", "Sending an email") if job.kind.is_mail else other
    if not job.error:
        return Concern(kind, f"{what} is not done yet.", job.order)
    then = "The shop keeps trying." if job.state is JobState.WAITING else "The shop has given up."
    return Concern(kind, f"{what} has failed. {as_sentence(job.error)} {then}", job.order)


_OTHER_JOBS = {
    JobKind.REFUND: ("stuck refund", "Sending a refund"),
    JobKind.READ_PAYMENT: ("stuck payment", "Reading news of a refund or a dispute"),
    JobKind.FETCH_PAGE: ("books", "Fetching from Stripe for the books"),
    JobKind.OPEN_PAYOUT: ("books", "Fetching what is in a payout"),
    JobKind.COPY_TO_STRIPE: ("membership", "Noting a membership's change at Stripe"),
    JobKind.FORGET_CARD: ("membership", "Removing a saved card at Stripe"),
    JobKind.APP_EVENT: ("your app", "Sending an event to your app"),
}


def _some(
    most: int | None, model: Any, order: Any, *conditions: sa.ColumnElement[bool]
) -> list[Any]:
    query = sa.select(model).where(*conditions).options(joinedload(order))
    return list(db.session.scalars(query.limit(most)))
