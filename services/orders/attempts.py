"""Find and close attempts, and schedule when the sweep next asks Stripe about each."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Attempt, Decline, Order
from models.database import db
from models.states import (
    ACTIVE_ATTEMPTS,
    AttemptState,
    OrderState,
    PaymentState,
    RefundState,
    advance,
)
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.stripe_facts import DeclineFact
from services import locks, timeline
from services.context import accounts
from services.jobs import growing_gap
from services.locks import LockedOrder

# Long enough for the webhook to come first, so that the sweep seldom has to ask.
FIRST_GAP = timedelta(seconds=5)
_LONGEST_GAP = timedelta(hours=2)
# Nobody pays within five seconds of seeing a page, so the first check waits for 40.
_DOUBLINGS_FOR_A_NEW_PAGE = 3

_KNOWN = sa.or_(
    Attempt.session_id == sa.bindparam("session"), Attempt.intent_id == sa.bindparam("intent")
)
_OF_ATTEMPT = locks.query(
    Order.id == sa.select(Attempt.order_id).where(_KNOWN).limit(1).scalar_subquery()
)


def by_session(session_id: str) -> Attempt | None:
    return by_stripe_id(session_id, None)


def by_stripe_id(session_id: str | None, intent_id: str | None) -> Attempt | None:
    """The attempt with either id. Its order is read without its lines."""
    order = locks.read(_OF_ATTEMPT, {"session": session_id, "intent": intent_id}, lines=False)
    if order is None:
        return None
    wanted = {session_id, intent_id} - {None}
    return next((it for it in order.attempts if wanted & {it.session_id, it.intent_id}), None)


def close(order: LockedOrder, attempt: Attempt, actor: Actor, why: str) -> bool:
    if closed := advance(attempt, AttemptState.CLOSED):
        if not attempt.charged_card:
            timeline.record(order, TimelineKind.PAGE_CLOSED, actor, why)
        elif not attempt.intent_id:  # if Stripe made the charge, `record_decline` has told of it
            timeline.record(order, TimelineKind.CHARGE_FAILED, actor, why)
    return closed


def withdraw_active(order: LockedOrder, actor: Actor) -> None:
    """Give up the order's active attempt, without calling Stripe.

    An open page is marked for the sweep to expire. One that was never opened is simply closed.
    """
    attempt = order.active_attempt
    if attempt and attempt.state is AttemptState.CREATING:
        close(order, attempt, actor, "never opened")
    elif attempt and advance(attempt, AttemptState.CLOSING):
        look_within(order, attempt, timedelta())


def record_decline(order: LockedOrder, decline: DeclineFact, actor: Actor) -> None:
    if all(known.stripe_id != decline.id for known in order.declines):
        row = Decline(order=order, stripe_id=decline.id, code=decline.code, at=clock.now())
        row.card_country = decline.card_country
        db.session.add(row)
        timeline.record(
            order, TimelineKind.DECLINED, actor, f"{row.code} {row.card_country or ''}".strip()
        )


def first_watch() -> dict[str, Any]:
    """The columns that have the sweep watch an attempt whose page has just been made."""
    gap = growing_gap(FIRST_GAP, _DOUBLINGS_FOR_A_NEW_PAGE, _LONGEST_GAP)
    return {
        "may_be_paid": True,
        "checks": _DOUBLINGS_FOR_A_NEW_PAGE + 1,
        "next_check_at": clock.now() + gap,
    }


def look_within(order: LockedOrder, attempt: Attempt, delay: timedelta) -> None:
    """Have the sweep ask Stripe after this delay at the latest, and restart its back-off."""
    soon = clock.now() + delay
    attempt.checks, attempt.next_check_at = 0, min(attempt.next_check_at or soon, soon)


def look_later(order: LockedOrder, attempt: Attempt) -> None:
    """Schedule the sweep's next check, with a gap that doubles each time."""
    attempt.next_check_at = clock.now() + growing_gap(FIRST_GAP, attempt.checks, _LONGEST_GAP)
    attempt.checks += 1


def is_finished(attempt: Attempt) -> bool:
    """Whether the sweep can stop watching it. An event from Stripe can still bring news."""
    payment = attempt.payment
    if payment is None:
        return not attempt.may_be_paid and attempt.state not in ACTIVE_ATTEMPTS
    if payment.state is PaymentState.AUTHORISED:
        return False
    if any(refund.state is RefundState.PENDING for refund in payment.refunds):
        return False
    never_read = any(dispute.stripe_id is None for dispute in payment.disputes)
    if never_read and attempt.order.live == accounts().live:  # a live key cannot read a test one
        return False
    if payment.kept:
        return attempt.order.state is not OrderState.SETTLING
    return not payment.refundable
