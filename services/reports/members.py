"""The list of members, and its figures."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction

import sqlalchemy as sa

from gateways import clock
from models import Membership
from models.database import db
from models.states import RENEWING, MembershipState
from rules.money import round_half_up, smallest_amount
from rules.search import terms_of
from services.catalogue import catalogue
from services.live_mode import counts_as_real
from services.reports.listing import Dates, Query
from services.search import of_memberships

RECENT = timedelta(days=30)


@dataclass(frozen=True)
class Figures:
    # By currency, from those that renew. A yearly price counts as a twelfth.
    monthly_revenue: dict[str, int]
    members: int
    past_due: int
    joiners: int
    leavers: int


def listing(search: str, state: str) -> Query:
    """With no state, all that have not ended."""
    query = sa.select(Membership).where(counts_as_real(Membership.live))
    if state in list(MembershipState):
        query = query.where(Membership.state == MembershipState(state))
    else:
        query = query.where(Membership.ended_at.is_(None))
    if terms_of(search):
        query = query.where(of_memberships(search))
    dates: Dates = {
        "Joined": Membership.joined_at,
        "Paid until": Membership.paid_until,
        "Ended": Membership.ended_at,
    }
    return Query(query.order_by(Membership.id.desc()), Membership.id, dates=dates)


def figures() -> Figures:
    is_real, since = counts_as_real(Membership.live), clock.now() - RECENT
    by = Membership.product, Membership.currency, Membership.state
    query = sa.select(*by, sa.func.count(), sa.func.sum(Membership.amount)).group_by(*by)
    members: Counter[MembershipState] = Counter()
    revenue: dict[str, Fraction] = defaultdict(Fraction)
    for slug, currency, state, number, amount in db.session.execute(
        query.where(Membership.ended_at.is_(None), is_real)
    ):
        members[state] += number
        if state in RENEWING:
            interval = catalogue.current().products[slug].interval
            revenue[currency] += Fraction(int(amount), interval.months if interval else 1)

    def how_many(condition: sa.ColumnElement[bool]) -> int:
        return db.session.scalars(sa.select(sa.func.count()).where(condition, is_real)).one()

    return Figures(
        {code: round_half_up(total, smallest_amount(code)) for code, total in revenue.items()},
        members=members.total(),
        past_due=members[MembershipState.PAST_DUE],
        joiners=how_many(Membership.joined_at > since),
        leavers=how_many(Membership.ended_at > since),
    )
