"""Takings, and what codes have brought."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from models import Code, LedgerEntry, Order, Reservation
from models.database import db
from services.live_mode import counts_as_real

# A gift card counts when it is bought, and not again when it is spent.
IS_TAKINGS = sa.and_(LedgerEntry.of_sale, ~LedgerEntry.on_gift_card)


def takings(since: datetime, *conditions: sa.ColumnElement[bool]) -> dict[str, int]:
    """By currency: what came in since then, less what went back since then, of any sale."""
    total = sa.select(LedgerEntry.currency, sa.func.sum(LedgerEntry.amount))
    total = total.where(
        LedgerEntry.at >= since, IS_TAKINGS, counts_as_real(LedgerEntry.live), *conditions
    )
    found = db.session.execute(total.group_by(LedgerEntry.currency))
    return {currency: int(amount) for currency, amount in found}


def code_results(since: datetime) -> tuple[dict[str, int], dict[str, int]]:
    """How many codes were sent and used since then, and the takings that they brought."""
    sent = sa.select(sa.func.count()).where(Code.sent_by.is_not(None), Code.created_at >= since)
    # Not EXISTS, for which PostgreSQL would read every paid order.
    paid_at = sa.select(Order.paid_at).where(Order.id == Reservation.order_id).scalar_subquery()
    state = sa.case(
        (Reservation.released_at.is_not(None), "Released"),
        (paid_at.is_not(None), "Redeemed"),
        else_="Reserved",
    )
    uses = sa.select(state.label("state")).where(Reservation.changed_at >= since).subquery()
    counted: dict[str, int] = dict(
        db.session.execute(sa.select(uses, sa.func.count()).group_by(uses.c.state)).all()
    )
    counts = {"Sent": db.session.scalars(sent).one()} | {
        name: counted.get(name, 0) for name in ("Reserved", "Released", "Redeemed")
    }
    return counts, takings(since, sa.exists().where(Reservation.order_id == LedgerEntry.order_id))


def revenue_of_codes(codes: Iterable[Code] | None) -> dict[int, dict[str, int]]:
    """What each code's orders came to, less what went back, by currency. None means all codes."""
    by = Reservation.code_id, LedgerEntry.currency
    query = sa.select(*by, sa.func.sum(LedgerEntry.amount)).group_by(*by).order_by(*by)
    query = query.join_from(Reservation, LedgerEntry, LedgerEntry.order_id == Reservation.order_id)
    query = query.where(LedgerEntry.of_sale, counts_as_real(LedgerEntry.live))
    if codes is not None:
        query = query.where(Reservation.code_id.in_(code.id for code in codes))
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for code_id, currency, amount in db.session.execute(query):
        found[code_id][currency] = int(amount)
    return found
