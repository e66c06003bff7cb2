"""Take each membership's next step: place a period's order, charge it, ask for payment, or end.

A step keeps no state of its own, so it can be cut short or repeated at any point.
"""

import logging
import time
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Job, Membership, Order
from models.database import db, transaction
from models.jobs import JobKind
from models.states import UNPAID, JobState, OrderState, advance_where
from rules.actors import WORKER
from rules.errors import NotSetUp, OrderClosed, UpstreamError
from rules.verdict import Reason
from services import jobs
from services.catalogue import catalogue
from services.checkout import checkout
from services.grants import kinds, membership_state, periods
from services.grants.membership_state import LockedMembership
from services.locks import lock
from services.memberships import cards, period_orders, timetable, tries
from services.payments import charges, member_sync, sessions
from services.payments.fulfil import pay_without_stripe

log = logging.getLogger(__name__)

_AGAIN_AFTER_A_FAULT = timedelta(minutes=5)
_AGAIN_WHILE_WAITING = timedelta(minutes=1)
# A renewal makes four calls, and its events up to two more. Stripe allows 25 a second in test mode.
SECONDS_FOR_EACH = 1 / 3
_SECONDS_FOR_A_RUN = 5.0


def queue_run() -> None:
    """Queue the one renewal job. Only one process runs it at a time, so one pace holds for all."""
    if _next_due() is not None:
        with transaction():
            jobs.enqueue(JobKind.RENEW, 0)
            is_idle = Job.kind == JobKind.RENEW, Job.state != JobState.WAITING
            advance_where(Job, JobState.WAITING, *is_idle, run_at=clock.now(), tries=0)


def run(_job: Job) -> None:
    """Take the steps that are due, for a few seconds, at a pace that Stripe allows."""
    stop_at, not_before = time.monotonic() + _SECONDS_FOR_A_RUN, 0.0
    while time.monotonic() < stop_at and (membership_id := _next_due()):
        catalogue.look_again()
        if (membership := _claim(membership_id)) is None:
            continue
        if _will_call_stripe(membership):
            time.sleep(max(0, not_before - time.monotonic()))
            not_before = time.monotonic() + SECONDS_FOR_EACH
        try:
            _take_step(membership)
        except (NotSetUp, UpstreamError):
            return  # the others would fare no better
        except Exception:
            log.exception("The step of membership %s failed", membership_id)


def _next_due() -> int | None:
    due = sa.select(Membership.id).where(Membership.next_step_at <= clock.now())
    return db.session.scalar(due.order_by(Membership.next_step_at, Membership.id).limit(1))


def _claim(membership_id: int) -> Membership | None:
    """Claim it by moving its step on, so that it falls due again if the step fails or we die."""
    with transaction():
        membership = membership_state.lock(membership_id)
        if not (membership.next_step_at and membership.next_step_at <= clock.now()):
            return None
        membership.next_step_at = clock.now() + _AGAIN_AFTER_A_FAULT
    return membership


def _take_step(membership: Membership) -> None:
    # The member may have saved a new card, or the open order may no longer be the right one.
    cards.read_page(membership)
    order = period_orders.open_order(membership)
    if order and (reason := _why_obsolete(membership, order)):
        _withdraw(membership, order, reason)

    with transaction():
        locked = membership_state.lock(membership.id)
        timetable.apply_due_changes(locked, period_orders.open_order(locked))

    if _has_lapsed(membership):
        member_sync.return_unknown_payments(membership)
    elif timetable.order_is_due(membership):
        with suppress(OrderClosed):  # it has just been changed, which brings another step
            order = period_orders.place(membership, membership.renews_at, WORKER)
            _collect(membership, order)

    with transaction():
        _plan_next_step(membership_state.lock(membership.id))


def _plan_next_step(membership: LockedMembership) -> None:
    order = period_orders.open_order(membership)
    if order and not _why_obsolete(membership, order):
        timetable.ask_to_pay(membership, order)
    if order and (order.state not in UNPAID or _why_obsolete(membership, order)):
        # It is being settled, or could not be withdrawn yet.
        membership.next_step_at = clock.now() + _AGAIN_WHILE_WAITING
    else:
        membership.next_step_at = timetable.next_step_at(membership, order)


def _will_call_stripe(membership: Membership) -> bool:
    if not membership.stripe_customer:
        return False
    return _has_lapsed(membership) or timetable.order_is_due(membership)


def _has_lapsed(membership: Membership) -> bool:
    is_over = membership.ended_at or membership.paid_until <= clock.now()
    return bool(is_over) and not membership.is_renewing


def _why_obsolete(membership: Membership, order: Order) -> Reason | None:
    """Why this unpaid order should be withdrawn, if it should."""
    if order.state not in UNPAID:
        return None
    if not periods.is_next_renewal(membership, order):
        return Reason.MEMBERSHIP_CHANGED
    if min(order.deadline, membership.grace_until or order.deadline) <= clock.now():
        return Reason.EXPIRED
    return Reason.REPLACED if order.email != membership.email else None


def _withdraw(membership: Membership, order: Order, reason: Reason) -> None:
    if reason is Reason.EXPIRED:  # Stripe may have a payment that we do not know of
        member_sync.check_with_stripe(membership, order)
    checkout.withdraw(order, WORKER, reason)


def _collect(membership: Membership, order: Order) -> None:
    """Complete a free renewal, or charge the saved card if it is time to try that."""
    if order.state is not OrderState.PENDING or _why_obsolete(membership, order):
        return
    if not order.due:
        with lock(order) as locked:
            if order.state is OrderState.PENDING and not kinds.secure(locked):
                pay_without_stripe(locked, WORKER)
        return
    attempts_seen = len(order.attempts)
    charge_at = tries.next_charge_at(membership, order)
    member_sync.check_with_stripe(membership, order)
    if charge_at and charge_at <= clock.now() and order.state is OrderState.PENDING:
        if (active := order.active_attempt) and not active.charged_card:
            sessions.close_page(order, WORKER)
        charges.charge(order, attempts_seen, WORKER)
