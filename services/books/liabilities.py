"""What the shop owed at a moment, in gift cards, credits and refunds."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import Balance, BalanceEntry, Grant, LedgerEntry, Line, Order, Payment, Refund
from models.database import db
from models.grants import BalanceChange
from models.states import BalanceState, RefundState
from rules.closing import Owed

_NOT_OWED = (RefundState.UNNEEDED, RefundState.WAIVED, RefundState.IN_QUESTION)
_MOMENT = sa.bindparam("moment", type_=Order.paid_at.type)


def at(moment: datetime) -> list[Owed]:
    found: dict[tuple[str, bool], dict[str, int]] = defaultdict(dict)
    times = {"moment": moment, "valid_at": min(moment, clock.now())}
    for query in _queries():
        for row in db.session.execute(query, times).mappings():
            sums = {name: int(row[name]) for name in row if name not in ("currency", "live")}
            found[row["currency"], row["live"]] |= sums
    return [
        Owed(currency, live, **sums)
        for (currency, live), sums in sorted(found.items())
        if any(sums.values())
    ]


def by_currency(owed: Iterable[Owed], name: str) -> dict[str, int]:
    found: dict[str, int] = defaultdict(int)
    for each in owed:
        found[each.currency] += getattr(each, name)
    return found


@cache
def _queries() -> list[sa.Select[Any]]:
    by = Order.currency, Order.live
    return [each.add_columns(*by).group_by(*by) for each in (_gift_cards(), _credits(), _refunds())]


def _left() -> sa.Subquery:
    """What was left of each balance then. What an unpaid checkout had drawn was still owed."""
    drawn_for, drawing = aliased(Line), aliased(Order)
    voided = sa.func.max(sa.case((BalanceEntry.why == BalanceChange.VOIDED, 1), else_=0))
    left = sa.func.sum(BalanceEntry.change)
    return (
        sa.select(BalanceEntry.balance_id, left.label("left"))
        .outerjoin(drawn_for, drawn_for.id == BalanceEntry.line_id)
        .outerjoin(
            drawing, drawing.id == sa.func.coalesce(BalanceEntry.order_id, drawn_for.order_id)
        )
        .where(BalanceEntry.at < _MOMENT, sa.or_(drawing.id.is_(None), drawing.paid_at < _MOMENT))
        .group_by(BalanceEntry.balance_id)
        .having(voided == 0, left > 0)
        .subquery()
    )


def _of_balances(left: sa.Subquery, *sums: Any) -> sa.Select[Any]:
    has_ended = sa.and_(Balance.state != BalanceState.OPEN, Grant.revoked_at < _MOMENT)
    query = sa.select(*sums).join_from(left, Balance, Balance.id == left.c.balance_id)
    return query.join(Balance.grant).join(Grant.line).join(Line.order).where(has_ended.is_not(True))


def _gift_cards() -> sa.Select[Any]:
    left = _left()
    query = _of_balances(left, sa.func.sum(left.c.left).label("gift_cards"))
    return query.where(Balance.currency.is_not(None))


def _credits() -> sa.Select[Any]:
    """Credits that staff added were never paid for, so a pack is worth at most its price."""
    left = _left()
    paid_for = sa.case((left.c.left < Balance.issued, left.c.left), else_=Balance.issued)
    worth = Line.amount * sa.cast(paid_for, sa.BigInteger) // Balance.issued
    sums = sa.func.sum(left.c.left).label("credits"), sa.func.sum(worth).label("credits_value")
    unexpired = Grant.valid_until >= sa.bindparam("valid_at")
    return _of_balances(left, *sums).where(Balance.currency.is_(None), unexpired)


def _refunds() -> sa.Select[Any]:
    """The refunds that had been decided on by then, less what had been sent."""
    gone = (
        sa.select(sa.func.coalesce(sa.func.sum(LedgerEntry.amount), 0))
        .where(LedgerEntry.order_id == Order.id, LedgerEntry.refund_id == Refund.id)
        .where(LedgerEntry.at < _MOMENT)
        .correlate(Order, Refund)
        .scalar_subquery()
    )
    query = sa.select(sa.func.sum(Refund.amount + gone).label("refunds"))
    query = query.select_from(Refund).join(Refund.payment).join(Payment.order)
    return query.where(Refund.created_at < _MOMENT, Refund.state.not_in(_NOT_OWED))
