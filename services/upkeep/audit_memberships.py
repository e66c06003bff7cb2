"""The audit's promises about memberships."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import ClassDate, Job, Line, Membership, MembershipChange, Order, Seat
from models.jobs import JobKind
from models.states import RENEWING, SOLD, JobState, OrderState, SeatState
from services.upkeep.audit_queries import Check, orders_that

_IS_A_PERIOD = Order.membership_id.is_not(None)


def periods() -> Iterator[Check]:
    other = aliased(Order)
    overlapping = sa.exists().where(
        other.membership_id == Order.membership_id,
        other.id < Order.id,
        other.state == OrderState.PAID,
        other.period_starts_at < Order.period_ends_at,
        Order.period_starts_at < other.period_ends_at,
    )
    is_paid = sa.and_(_IS_A_PERIOD, Order.state == OrderState.PAID)
    yield orders_that("is for days that were paid for already", is_paid, overlapping)

    paying, before = aliased(MembershipChange), aliased(MembershipChange)
    state_before = (
        sa.select(before.state)
        .where(before.membership_id == paying.membership_id, before.id < paying.id)
        .order_by(before.id.desc())
        .limit(1)
        .correlate(paying)
        .scalar_subquery()
    )
    too_late = sa.select(paying.order_id).where(state_before.not_in(RENEWING))
    yield orders_that("was charged after its membership was stopped", Order.id.in_(too_late))
    extensions = sa.select(paying.order_id).where(paying.order_id.is_not(None))
    once = extensions.group_by(paying.order_id).having(sa.func.count() == 1)
    yield orders_that(
        "did not extend its membership exactly once",
        _IS_A_PERIOD,
        Order.state.in_(SOLD),
        Order.id.not_in(once),
    )

    last_paid = sa.select(sa.func.max(Order.period_ends_at)).filter_by(state=OrderState.PAID)
    paid_until = last_paid.where(Order.membership_id == Membership.id).scalar_subquery()
    yield _members_that(
        "does not last as long as it is paid for",
        Membership.ended_at.is_(None),
        Membership.paid_until.is_distinct_from(paid_until),
    )
    yield _members_that(
        "should renew, but has no renewal scheduled",
        Membership.state.in_(RENEWING),
        Membership.next_step_at.is_(None),
    )


def seats() -> Iterator[Check]:
    """Only periods with a class to come are checked, since a past class cannot be released."""
    theirs = (
        sa.select(sa.func.count(Seat.id))
        .join_from(Line, Seat)
        .join(Seat.date)
        .where(Line.membership_id == Membership.id, Seat.state != SeatState.RELEASED)
    )
    to_come = theirs.where(ClassDate.starts_at > sa.bindparam("now", callable_=clock.now))
    is_settled = ~sa.exists().where(
        Job.kind == JobKind.RELEASE_MEMBER_SEATS,
        Job.subject_id == Membership.id,
        Job.state == JobState.WAITING,
    )
    yield _members_that(
        "has ended, and still holds a seat",
        Membership.ended_at.is_not(None),
        is_settled,
        to_come.correlate(Membership).scalar_subquery() > 0,
    )

    period = aliased(Line)
    in_it = Line.counts_at >= Order.period_starts_at, Line.counts_at < Order.period_ends_at
    used, coming, dates = (
        each.where(*in_it).correlate(Membership, Order).scalar_subquery()
        for each in (
            theirs,
            to_come,
            theirs.with_only_columns(sa.func.count(Seat.date_id.distinct())),
        )
    )
    allowed = sa.func.coalesce(period.terms["credits"].as_integer(), dates)
    paid = sa.select(Order.id).join(period, period.order_id == Order.id).correlate(Membership)
    paid = paid.where(Order.membership_id == Membership.id, Order.state == OrderState.PAID)
    over = paid.where(period.parent_id.is_(None), used > allowed, coming > 0)
    yield _members_that("has more seats in a period than it gives", is_settled, over.exists())


def _members_that(fault: str, *conditions: sa.ColumnElement[bool]) -> Check:
    return Check("membership", fault, sa.select(Membership.public_id).where(*conditions))
