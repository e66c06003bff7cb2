"""The funnel from checkout to sale."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from models import Attempt, Decline, Order, Payment
from models.database import db
from models.orders import Channel
from models.states import UNPAID, OrderState
from rules.regions import PARITY_PREFIX
from rules.verdict import Reason
from services.live_mode import counts_as_real
from services.reports.revenue import of_its_order

CHANNELS = (Channel.SHOP, Channel.API)
# For a query of the ledger.
IS_OF_A_CHECKOUT = of_its_order(Order.channel).in_(CHANNELS)
# Parity's countries are one row here, and have their own by country.
PARITY = PARITY_PREFIX
OUTCOMES = {
    "paid": "Paid",
    "refused": "Refused by us",
    "declined": "Declined",
    "untried": "Never tried to pay",
    "open": "Still open",
    "late": "Paid too late",
}
_REFUSED = Reason.CARD_COUNTRY, Reason.AMOUNT_MISMATCH, Reason.ALREADY_MEMBER
# Fewer checkouts than this say nothing about why buyers leave.
_ENOUGH_TO_JUDGE = 5


@dataclass
class Funnel:
    region: str
    outcomes: Counter[str] = field(default_factory=Counter)
    # (code, country, checkouts)
    declines: list[tuple[str, str | None, int]] = field(default_factory=list)

    @property
    def started(self) -> int:
        return self.outcomes.total()

    @property
    def reading(self) -> str:
        lost = {name: self.outcomes[name] for name in ("untried", "declined", "refused")}
        if sum(lost.values()) < _ENOUGH_TO_JUDGE:
            return "Too few were lost to say why."
        worst = max(lost, key=lambda name: lost[name])
        causes = {
            "untried": (
                "never tried to pay, which points to the price or the payment methods on offer"
            ),
            "declined": "were declined by their bank, which points to the cards, not the price",
            "refused": "paid and were refused by us: see the refusals",
        }
        return f"Of the {sum(lost.values())} lost, {lost[worst]} {causes[worst]}."


def _has(model: Any, *conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Like EXISTS, but looked up for each order, since PostgreSQL would read the whole table."""
    row = sa.select(model.id).where(model.order_id == Order.id, *conditions).correlate(Order)
    return row.limit(1).scalar_subquery().is_not(None)


def outcome() -> sa.ColumnElement[str]:
    """Each checkout counts once, by the furthest that it got."""
    return sa.case(
        (Order.state.in_([OrderState.SETTLING, OrderState.PAID, OrderState.REFUNDED]), "paid"),
        (_has(Payment, Payment.returned_for.in_(_REFUSED)), "refused"),
        (_has(Payment, Payment.returned_for != Reason.PAYMENT_FAILED), "late"),
        (sa.or_(_has(Decline), _has(Payment)), "declined"),
        (Order.state.in_(UNPAID), "open"),
        else_="untried",
    ).label("outcome")


def is_a_checkout(since: datetime) -> sa.ColumnElement[bool]:
    """An order that was replaced before any try at paying counts as one with its successor."""
    tried = sa.or_(_has(Decline), _has(Attempt, Attempt.intent_id.is_not(None)))
    return sa.and_(
        Order.created_at >= since,
        Order.channel.in_(CHANNELS),
        sa.or_(Order.reason.is_distinct_from(Reason.REPLACED), tried),
        counts_as_real(),
    )


def count_checkouts(
    since: datetime, *by: sa.SQLColumnExpression[Any]
) -> sa.Result[*tuple[Any, ...]]:
    """Each row has the values of `by`, an outcome, and how many checkouts had those."""
    each = sa.select(*by, outcome()).where(is_a_checkout(since)).subquery()
    return db.session.execute(sa.select(each, sa.func.count()).group_by(*each.c))


def by_region(since: datetime) -> list[Funnel]:
    region = sa.case((Order.region.startswith(PARITY), PARITY), else_=Order.region).label("region")

    found: dict[str, Counter[str]] = defaultdict(Counter)
    for slug, name, number in count_checkouts(since, region):
        found[slug][name] = number
    funnels = {slug: Funnel(slug, outcomes) for slug, outcomes in found.items()}
    declines = (
        sa.select(region, Decline.code, Decline.card_country, Order.id)
        .join(Order.declines)
        .where(is_a_checkout(since))
        .subquery()
    )
    why = declines.c.region, declines.c.code, declines.c.card_country
    checkouts = sa.func.count(declines.c.id.distinct())
    for slug, code, country, number in db.session.execute(
        sa.select(*why, checkouts).group_by(*why).order_by(checkouts.desc())
    ):
        funnels.setdefault(slug, Funnel(slug)).declines.append((code, country, number))
    return sorted(funnels.values(), key=lambda funnel: -funnel.started)
