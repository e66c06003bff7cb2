"""What the passing of time does to a membership, and when it next needs looking at."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Decline, Membership, Order
from models.database import db
from models.states import UNPAID, MembershipState, advance
from rules.actors import WORKER, Actor
from rules.language import lazy_gettext
from rules.periods import GRACE, LAST_CALL, LINK_AHEAD, NOTICE_AHEAD, first_worth_charging
from rules.verdict import Reason
from services.catalogue import catalogue
from services.grants import member_terms, membership_state, periods
from services.grants.membership_state import LockedMembership, MemberNews
from services.memberships import tries

_MONTHS_IN_A_YEAR = 12
_REST_AFTER_DECLINES = timedelta(days=1)


def order_is_due(membership: Membership) -> bool:
    """Whether it is time to place the next period's order."""
    return membership.is_renewing and _order_due_at(membership) <= clock.now()


def apply_due_changes(membership: LockedMembership, order: Order | None) -> None:
    """End, pause or resume it, and give notice of a charge, if the time for that has come.

    `order` is its open renewal, which may yet be paid.
    """
    now = clock.now()
    periods.stop_if_disputed(membership)
    if membership.state is MembershipState.ENDING and membership.paid_until <= now:
        membership_state.end(
            membership, lazy_gettext("The time that was paid for is over."), WORKER
        )
    if membership.grace_until and membership.grace_until <= now and not order:
        membership_state.end(membership, lazy_gettext("Its renewal was not paid."), WORKER)
    if membership.state is MembershipState.PAUSED:
        if membership.resumes_at and membership.resumes_at <= now:
            restart(membership, WORKER)
        elif membership.paid_until <= now and _is_first_time(membership, MemberNews.PAUSED):
            membership_state.record(membership, "Its pause began.", WORKER)
            membership_state.review_seats(membership)
    if membership.state is MembershipState.ACTIVE and not order:
        _skip_missed_periods(membership)
    notice_at = _notice_at(membership)
    if notice_at and notice_at <= now < (membership.resumes_at or membership.renews_at):
        _tell_once(membership, MemberNews.RENEWS_SOON)
    if membership.plan_starts_at and membership.plan_starts_at <= now:
        membership.plan_starts_at = None
        membership_state.record(membership, "Its new plan began.", WORKER)


def restart(membership: LockedMembership, actor: Actor) -> None:
    """Resume it. With paid time left it keeps its billing day. Otherwise that becomes today."""
    advance(membership, MembershipState.ACTIVE)
    if membership.paid_until <= clock.now():
        membership.billing_anchor = membership.renews_at = clock.now()
    membership.resumes_at, membership.told = None, []
    # The end of a timed pause is not a new revision. If it were, a restored backup could take it to
    # be newer than a cancellation that is noted at Stripe.
    note = membership_state.record if actor is WORKER else membership_state.revise
    note(membership, "Resumed.", actor)
    membership_state.tell(membership, MemberNews.RESUMED)


def ask_to_pay(membership: LockedMembership, order: Order) -> None:
    """Email the member a link, unless the saved card is still expected to pay."""
    now = clock.now()
    if order.state not in UNPAID or not order.due:
        return
    if tries.has_failed_for_good(membership, order):
        membership_state.set_card(membership, None)
    if membership.card and not tries.failures(order):
        return
    if now < membership.renews_at:
        _tell_once(membership, MemberNews.LINK, order)
    elif advance(membership, MembershipState.PAST_DUE):
        # If the shop was late to ask, the member still has their whole week.
        is_late = order.deadline < now + GRACE - timedelta(days=1)
        membership.grace_until = now + GRACE if is_late else order.deadline
        membership_state.record(membership, "Its renewal is past due.", WORKER)
    if membership.grace_until:
        is_last = membership.grace_until - LAST_CALL <= now
        _tell_once(membership, MemberNews.LAST_CALL if is_last else MemberNews.PAST_DUE, order)


def next_step_at(membership: Membership, order: Order | None) -> datetime | None:
    """The earliest time at which something is due for it."""
    now = clock.now()
    times = [membership.resumes_at, membership.grace_until, membership.plan_starts_at]
    will_pause = (
        membership.state is MembershipState.PAUSED and MemberNews.PAUSED not in membership.told
    )
    if will_pause or membership.state is MembershipState.ENDING:
        times.append(membership.paid_until)
    if order:
        times += [order.deadline, tries.next_charge_at(membership, order)]
    elif membership.is_renewing:
        times.append(_order_due_at(membership))
    last_call = membership.grace_until and membership.grace_until - LAST_CALL
    reminders = _notice_at(membership), last_call, membership.renews_at if order else None
    times += [each for each in reminders if each and each > now]
    return min(filter(None, times), default=None)


def _order_due_at(membership: Membership) -> datetime:
    is_by_link = membership.coming_plan.amount and not membership.card
    due_at = membership.renews_at - (LINK_AHEAD if is_by_link else timedelta())
    # After a link is closed for too many declines, wait before making the next. Otherwise someone
    # who is trying stolen cards would get more tries at once.
    closed = sa.select(sa.func.max(Decline.at)).join(Decline.order)
    closed = closed.where(
        Order.membership_id == membership.id, Order.reason == Reason.TOO_MANY_DECLINES
    )
    last_closed = db.session.scalar(closed)
    return max(due_at, last_closed + _REST_AFTER_DECLINES) if last_closed else due_at


def _notice_at(membership: Membership) -> datetime | None:
    """When to warn of a charge that may be forgotten: a yearly one, or the first after a pause."""
    plan = membership.coming_plan
    due_at = membership.renews_at if membership.is_renewing else membership.resumes_at
    if not (plan.amount and due_at):
        return None
    if member_terms.terms_of(plan)["months"] == _MONTHS_IN_A_YEAR:
        return due_at - NOTICE_AHEAD
    return None if membership.is_renewing else due_at - LINK_AHEAD


def _skip_missed_periods(membership: LockedMembership) -> None:
    """After an outage, nobody is charged for the periods that went by meanwhile."""
    months = member_terms.terms_of(membership.coming_plan)["months"]
    shop = catalogue.current()
    start = first_worth_charging(
        membership.renews_at, months, membership.billing_anchor, shop.timezone, clock.now()
    ).start
    if start != membership.renews_at:
        membership.unbilled_from, membership.unbilled_until = membership.paid_until, start
        membership.renews_at, membership.told = start, []
        skipped = f"The time before {shop.day(start)} went by unbilled, and is not charged."
        membership_state.record(membership, skipped, WORKER)


def _tell_once(membership: LockedMembership, news: MemberNews, order: Order | None = None) -> None:
    if _is_first_time(membership, f"{news} {order.public_id}" if order else news):
        membership_state.tell(membership, news)


def _is_first_time(membership: LockedMembership, what: str) -> bool:
    if is_first := what not in membership.told:
        membership.told = [*membership.told, what]
    return is_first
