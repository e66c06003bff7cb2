"""Find a membership, and cancel, resume, pause or end it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from fractions import Fraction
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Membership, MembershipChange, Order
from models.database import db, transaction
from models.payments import PaymentKind
from models.states import MembershipState, advance
from rules.actors import Actor
from rules.errors import NotFound, OrderClosed, QuoteChanged, invalid
from rules.language import gettext, lazy_gettext, translations
from rules.money import round_half_up, smallest_amount
from rules.plans import Plan
from services import locks
from services.catalogue import catalogue
from services.checkout import bookings
from services.grants import kinds, membership_state, periods
from services.grants.membership_state import MemberNews
from services.live_mode import counts_as_real
from services.memberships import period_orders, timetable
from services.orders import orders
from services.payments import explanations, returns
from services.payments.returns import Return


class RefundChoice(StrEnum):
    NOTHING = "nothing"
    UNUSED = "unused"  # the time that is left
    WHOLE = "whole"  # of this period, and of any after it


def by_id(public_id: str) -> Membership:
    if (found := db.session.scalar(sa.select(Membership).filter_by(public_id=public_id))) is None:
        raise NotFound("There is no such membership.")
    return found


def with_reference(reference: str) -> Sequence[Membership]:
    query = sa.select(Membership).filter_by(reference=reference)
    query = query.where(counts_as_real(Membership.live)).order_by(Membership.id.desc())
    return db.session.scalars(query).all()


def history(membership: Membership) -> Sequence[MembershipChange]:
    query = sa.select(MembershipChange).filter_by(membership_id=membership.id)
    return db.session.scalars(query.order_by(MembershipChange.id.desc())).all()


def cancel(membership: Membership, actor: Actor) -> None:
    with transaction():
        membership_state.stop(
            membership_state.lock(membership.id), lazy_gettext("It was cancelled."), actor
        )


def resume(membership: Membership, actor: Actor) -> None:
    """Undo a cancellation or, for staff only, end a pause."""
    with transaction():
        locked = membership_state.lock(membership.id)
        if locked.is_renewing:
            return
        if problem := why_not_resumed(locked, actor):
            raise OrderClosed(problem)
        membership_state.require_no_duplicate(locked, locked.email)
        timetable.restart(locked, actor)


def why_not_resumed(membership: Membership, actor: Actor) -> str | None:
    if membership.status_at(clock.now()) is MembershipState.ENDED:
        return gettext("This membership has ended. To go on, join again.")
    was_paused = membership_state.CANCELLED_WHILE_PAUSED in membership.told
    if actor.is_buyer and (was_paused or membership.state is MembershipState.PAUSED):
        return gettext("Only we can start it again after a pause, so please write to us.")
    if periods.is_disputed(membership):
        return gettext("A payment for this membership is disputed, so it cannot be resumed.")
    return None


def check_pause(membership: Membership, until: datetime | None) -> None:
    if not membership.will_continue:
        raise OrderClosed("This membership is cancelled, so it cannot be paused.")
    if until and until <= (earliest := max(membership.paid_until, clock.now())):
        raise invalid("until", f"Choose a day after {catalogue.current().day(earliest)}.")


def pause(membership: Membership, until: datetime | None, actor: Actor) -> None:
    """The pause starts when the paid time ends. A renewal that is past due is no longer owed."""
    with transaction():
        locked = membership_state.lock(membership.id)
        check_pause(locked, until)
        advance(locked, MembershipState.PAUSED)
        locked.resumes_at, locked.grace_until, locked.renews_at = until, None, locked.paid_until
        locked.told = [each for each in locked.told if each == MemberNews.PAUSED]
        day = f" until {catalogue.current().day(until)}" if until else ""
        membership_state.revise(locked, f"Paused{day}.", actor)
        membership_state.review_seats(locked)  # a pause that has begun may now end later
        membership_state.tell(locked, MemberNews.PAUSED)


def take_by_hand(
    membership: Membership, start: datetime, plan: Plan, way: PaymentKind, actor: Actor
) -> None:
    """Record that staff have taken the money for the period and the plan that they were shown."""
    order = period_orders.place(membership, start, actor)
    if (order.due, order.currency) != (plan.amount, plan.currency):
        raise QuoteChanged("Do not take the money yet: the plan has just changed. Try again.")
    bookings.take_by_hand(order, way, actor)


def refunds_of_ending(membership: Membership, refund: RefundChoice) -> list[tuple[Order, Return]]:
    theirs = period_orders.paid_orders(membership) if refund is not RefundChoice.NOTHING else []
    return [(order, _plan(order, refund)) for order in theirs]


def end_now(membership: Membership, refund: RefundChoice, expected: int, actor: Actor) -> None:
    """End it at once, with any refund. `expected` is the amount that staff were shown."""
    with transaction():
        paid = [locks.take(order) for order in period_orders.paid_orders(membership)]
        fully_locked = {order.id: orders.lock_dates_and_balances(order) for order in paid}
        locked = membership_state.lock(membership.id)
        if locked.ended_at:
            return
        planned = refunds_of_ending(locked, refund)
        if sum(each.to_send for _, each in planned) != expected:
            raise QuoteChanged("The amount has changed since this preview. Please check it again.")
        amounts = [(order.id, each.to_send, each.to_gift_card) for order, each in planned]
        membership_state.end(
            locked, lazy_gettext("It was ended by the shop."), actor, going_back=amounts
        )
        for order, each in planned:
            returns.require_no_open_dispute(order)
            returns.carry_out(fully_locked[order.id], each, actor, quiet=True)


def ending_sentences(details: Mapping[str, Any]) -> list[str]:
    """For the email with these job details: why it ended, and what money goes back."""
    why = [translations().gettext(details["why"])] if "why" in details else []
    going_back = (
        explanations.money_going_back(locks.read_by_id(order_id), amount, to_gift_card)
        for order_id, amount, to_gift_card in details.get("going_back", [])
    )
    # Jobs queued by an earlier release have "refunds", which are sentences already.
    return [*why, *details.get("refunds", []), *going_back]


def _plan(order: Order, refund: RefundChoice) -> Return:
    line, period = order.period_line, order.period
    assert line
    assert period
    if refund is RefundChoice.WHOLE or clock.now() < period.start:
        return returns.plan(order, [line], as_credit=False)
    shop = catalogue.current()  # by whole days, so that a preview stays true
    start, today, end = map(shop.day_of, (period.start, clock.now(), period.end))
    share = Fraction(line.amount * (end - today).days, (end - start).days)
    unused = round_half_up(share, smallest_amount(order.currency))
    amount = max(0, unused - (line.amount - kinds.refundable(line)))
    return returns.plan(order, [], as_credit=False, in_part={line: amount})
