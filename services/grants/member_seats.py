"""Seats that a membership pays for.

They are not drawn from a balance. They are counted, under the membership's lock, against the period
that each class falls in. So a cancelled seat needs no giving back, and a seat can be booked in a
period that is not paid for yet.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, selectinload

from gateways import clock
from models import ClassDate, Line, Membership, Order, Seat
from models.database import db
from models.lines import LINE_IS_VALID
from models.states import IN_CHECKOUT
from rules.credits import Credits
from rules.errors import CodeUnavailable
from rules.language import gettext
from rules.periods import Period, period_from
from rules.products import LineTerms
from services.catalogue import catalogue
from services.customers import customers
from services.grants import member_terms, membership_state
from services.locks import LockedOrder

_MONTHS_AHEAD = 1  # beyond what is paid for
IS_COUNTED = sa.or_(Order.state.in_(IN_CHECKOUT), LINE_IS_VALID)


@dataclass
class Allowance:
    """What a membership gives for one period, and the seats that have used it."""

    period: Period
    classes: set[str]
    credits: int | None  # None is unlimited: one seat on each date
    seats: list[Line] = field(default_factory=list)

    @property
    def left(self) -> int:
        """How many credits are left. It is 0 for an unlimited allowance."""
        return max(0, (self.credits or 0) - len(self.seats))

    def has_room_on(self, date: ClassDate) -> bool:
        if self.credits is None:
            return all(line.seats[0].date_id != date.id for line in self.seats)
        return bool(self.left)

    def can_pay_for(self, line: Line) -> bool:
        return line.product.slug in self.classes and self.has_room_on(line.seats[0].date)


def allowances_of(membership: Membership, excluding: Order | None = None) -> list[Allowance]:
    """Its allowances for this period and those to come, each with the seats booked on it."""
    allowances = list(_allowances(membership))
    _fill(allowances, (it for it in _seats_of(membership, allowances) if it.order is not excluding))
    return allowances


def usable_now(email: str) -> int:
    found = (each for it in membership_state.held_by(email) for each in allowances_of(it))
    return sum(each.left for each in found if each.period.has(clock.now()))


def spendable_by(
    email: str, dates: Sequence[ClassDate], own_order: Order | None, *, by_staff: bool
) -> Iterator[Credits]:
    """The member's seats for these dates. Those in the buyer's open order count as available."""
    shop = catalogue.current()
    for membership in membership_state.held_by(email):
        name = member_terms.name_of(membership.plan)
        # Staff can see who is in front of them, whatever name they type.
        member = "" if by_staff else membership.name or customers.name_of(email) or email
        for allowance in allowances_of(membership, own_order):
            refs = frozenset(
                date.ref
                for date in dates
                if allowance.period.has(_counts_at(date)) and allowance.has_room_on(date)
            )
            seats = partial(Credits, classes=allowance.classes, membership_id=membership.id)
            if allowance.credits is None:
                for ref in refs:
                    yield seats(1, label=name, dates=frozenset([ref]), only_for=member)
            elif refs:
                day = shop.day(allowance.period.end)
                label = gettext("%(name)s, for classes until %(day)s", name=name, day=day)
                yield seats(allowance.left, label=label, dates=refs)


def claim(order: LockedOrder, lines: Iterable[Line]) -> None:
    """Count lines that are new, or have moved, against their memberships.

    If this raises, the caller must roll back.
    """
    wanted = defaultdict(list)
    for line in lines:
        if line.membership_id:
            line.counts_at = _counts_at(line.seats[0].date)
            wanted[line.membership_id].append(line)
    for membership_id, its_lines in sorted(wanted.items()):
        membership = membership_state.lock(membership_id)
        allowances = list(_allowances(membership))
        _fill(allowances, (it for it in _seats_of(membership, allowances) if it not in its_lines))
        if _fill(allowances, its_lines):
            raise CodeUnavailable(gettext("The membership has no seat left for that date."))
        if not order.due:  # a test membership cannot pay for a live order
            order.live = order.live and membership.live


def dates_to_move_to(line: Line, refs: Iterable[str]) -> set[str]:
    """Those of these dates on which its membership would still pay for this seat."""
    membership = db.session.get_one(Membership, line.membership_id)
    allowances = list(_allowances(membership))
    _fill(allowances, (it for it in _seats_of(membership, allowances) if it is not line))
    return {
        date.ref
        for date in db.session.scalars(sa.select(ClassDate).where(ClassDate.ref.in_(refs)))
        if (allowance := _allowance_at(_counts_at(date), allowances))
        and line.product.slug in allowance.classes
        and allowance.has_room_on(date)
    }


def not_covered(membership: Membership) -> list[Line]:
    """The coming seats that it no longer pays for. The oldest bookings are covered first."""
    allowances, now = list(_allowances(membership)), clock.now()
    seats = sorted(_seats_of(membership, allowances), key=lambda line: _start_of(line) > now)
    # The shop may have moved a class out of a period that is over, which had paid for it.
    since = min((min(each.period.start, now) for each in allowances), default=None)
    seats = [line for line in seats if not (since and line.counts_at and line.counts_at < since)]
    return [line for line in _fill(allowances, seats) if _start_of(line) > now]


def coming_from(
    membership: Membership, moment: datetime, until: datetime | None = None
) -> list[Line]:
    """The seats that would be released if it ended then, or was paused from then `until`."""
    later = (line for line in _seats_of(membership, []) if _start_of(line) >= moment)
    return [line for line in later if not until or _start_of(line) < until]


def why_not(email: str, date: ClassDate) -> str | None:
    """Why a membership that is for this class does not pay for a seat on this date."""
    for membership in membership_state.held_by(email):
        if date.product.slug not in member_terms.product_for(membership.plan).classes:
            continue
        allowance = _allowance_at(_counts_at(date), allowances_of(membership))
        if allowance is None and membership.is_renewing:
            return gettext("The membership does not book that far ahead.")
        if allowance is None:
            day = catalogue.current().day(membership.paid_until)
            return gettext("The membership is not paid for after %(day)s.", day=day)
        if allowance.credits is None:
            return gettext("The membership pays for one seat on a date, for its member.")
        return gettext("The membership has no more seats in that period.")
    return None


def _start_of(line: Line) -> datetime:
    return line.seats[0].date.starts_at


def _counts_at(date: ClassDate) -> datetime:
    """The time that decides which period pays for a seat.

    For a class that has begun it is now, since staff can book one that began before the member
    joined.
    """
    return max(date.starts_at, clock.now())


def _allowance_at(moment: datetime, allowances: Iterable[Allowance]) -> Allowance | None:
    return next((each for each in allowances if each.period.has(moment)), None)


def _fill(allowances: Sequence[Allowance], seats: Iterable[Line]) -> list[Line]:
    """Put each seat in its period's allowance. Returns those that do not fit."""
    left_over = []
    for line in seats:
        assert line.counts_at
        allowance = _allowance_at(line.counts_at, allowances)
        if allowance and allowance.can_pay_for(line):
            allowance.seats.append(line)
        else:
            left_over.append(line)
    return left_over


def _seats_of(membership: Membership, allowances: Sequence[Allowance]) -> Sequence[Line]:
    since = min([clock.now(), *(each.period.start for each in allowances)])
    query = sa.select(Line).join(Line.order).where(IS_COUNTED, Line.membership_id == membership.id)
    query = query.options(
        contains_eager(Line.order), selectinload(Line.seats).joinedload(Seat.date)
    )
    is_to_come = Line.seats.any(Seat.date.has(ClassDate.starts_at > clock.now()))
    query = query.where(sa.or_(Line.counts_at >= since, is_to_come))
    return db.session.scalars(query.order_by(Line.id)).all()


def _allowances(membership: Membership) -> Iterator[Allowance]:
    shop, now = catalogue.current(), clock.now()

    def allowance(period: Period, slug: str, terms: LineTerms) -> Allowance:
        # A class that is added to the product is theirs at once, if they have classes at all.
        classes = {*terms["classes"], *shop.products[slug].classes} if terms["classes"] else set()
        return Allowance(period, classes, member_terms.credits_in(terms))

    if membership.ended_at:
        return
    if (gap := membership.unbilled) and gap.has(now):
        yield allowance(gap, membership.product, member_terms.terms_of(membership.plan))
    paid = sa.select(Line).join(Line.order).where(Order.membership_id == membership.id)
    paid = paid.where(Line.parent_id.is_(None), LINE_IS_VALID, Order.period_ends_at > now)
    for line in db.session.scalars(paid.options(contains_eager(Line.order)).order_by(Line.id)):
        assert line.order.period
        yield allowance(line.order.period, line.product.slug, line.terms)
    if membership.is_renewing or membership.resumes_at:
        plan, start = membership.coming_plan, membership.renews_at
        end = period_from(start, _MONTHS_AHEAD, membership.billing_anchor, shop.timezone).end
        # A pause takes its own days out of that month, and no more.
        if (start := membership.resumes_at or start) < end:
            yield allowance(Period(start, end), plan.product, member_terms.terms_of(plan))
