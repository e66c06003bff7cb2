"""Takings, and the funnel from checkout to sale."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from models import Attempt, Code, Decline, LedgerEntry, Order, Payment, Reservation
from models.database import db
from models.orders import Channel
from models.states import UNPAID, CodeState, OrderState
from rules.verdict import Reason
from services.live_mode import counts_as_real

OUTCOMES = {
    "paid": "Paid",
    "refused": "Refused by us",
    "declined": "Declined",
    "untried": "Never tried to pay",
    "open": "Still open",
}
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


def takings(since: datetime, *conditions: sa.ColumnElement[bool]) -> dict[str, int]:
    """By currency: what came in since then, less what went back since then, of any sale."""
    total = sa.select(LedgerEntry.currency, sa.func.sum(LedgerEntry.amount))
    total = total.where(
        LedgerEntry.at >= since, LedgerEntry.of_sale, counts_as_real(LedgerEntry.live), *conditions
    )
    found = db.session.execute(total.group_by(LedgerEntry.currency))
    return {currency: int(amount) for currency, amount in found}


def _has(model: Any, *conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """As EXISTS, but looked up order by order.

    PostgreSQL answers EXISTS by reading the whole table.
    """
    row = sa.select(model.id).where(model.order_id == Order.id, *conditions).correlate(Order)
    return row.limit(1).scalar_subquery().is_not(None)


def funnels(since: datetime) -> list[Funnel]:
    """Each checkout counts once, by the furthest that it got."""
    tried = sa.or_(_has(Decline), _has(Attempt, Attempt.intent_id.is_not(None)))
    outcome = sa.case(
        (Order.state.in_([OrderState.SETTLING, OrderState.PAID, OrderState.REFUNDED]), "paid"),
        (_has(Payment), "refused"),
        (_has(Decline), "declined"),
        (Order.state.in_(UNPAID), "open"),
        else_="untried",
    )
    # A cart that was edited before any payment is the same checkout as the one that replaced it.
    counted: list[Any] = [
        Order.created_at >= since,
        Order.channel.in_([Channel.SHOP, Channel.API]),
        sa.or_(Order.reason.is_distinct_from(Reason.REPLACED), tried),
        counts_as_real(),
    ]
    each = sa.select(Order.region, outcome.label("outcome")).where(*counted).subquery()
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for region, name, number in db.session.execute(
        sa.select(each, sa.func.count()).group_by(*each.c)
    ):
        found[region][name] = number
    by_region = {region: Funnel(region, outcomes) for region, outcomes in found.items()}
    why, checkouts = (
        (Order.region, Decline.code, Decline.card_country),
        sa.func.count(Order.id.distinct()),
    )
    declines = sa.select(*why, checkouts).join(Order.declines).where(*counted).group_by(*why)
    for region, code, country, number in db.session.execute(declines.order_by(checkouts.desc())):
        by_region.setdefault(region, Funnel(region)).declines.append((code, country, number))
    return sorted(by_region.values(), key=lambda funnel: -funnel.started)


def code_results(since: datetime) -> tuple[dict[str, int], dict[str, int]]:
    """How many codes were sent and used since then, and the takings that they brought."""
    sent = sa.select(sa.func.count()).where(Code.sent_by.is_not(None), Code.created_at >= since)
    state = sa.case(
        (Reservation.released_at.is_not(None), "Released"),
        (Code.state == CodeState.REDEEMED, "Redeemed"),
        else_="Reserved",
    )
    uses = (
        sa.select(state.label("state"))
        .join_from(Reservation, Code)
        .where(Reservation.changed_at >= since)
        .subquery()
    )
    counted: dict[str, int] = dict(
        db.session.execute(sa.select(uses, sa.func.count()).group_by(uses.c.state)).all()
    )
    counts = {"Sent": db.session.scalars(sent).one()} | {
        name: counted.get(name, 0) for name in ("Reserved", "Released", "Redeemed")
    }
    return counts, takings(since, sa.exists().where(Reservation.order_id == LedgerEntry.order_id))
