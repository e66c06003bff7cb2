"""Takings, and what codes have brought."""

from datetime import datetime

import sqlalchemy as sa

from models import Code, LedgerEntry, Reservation
from models.database import db
from models.states import CodeState
from services.live_mode import counts_as_real


def takings(since: datetime, *conditions: sa.ColumnElement[bool]) -> dict[str, int]:
    """By currency: what came in since then, less what went back since then, of any sale."""
    total = sa.select(LedgerEntry.currency, sa.func.sum(LedgerEntry.amount))
    total = total.where(
        LedgerEntry.at >= since, LedgerEntry.of_sale, counts_as_real(LedgerEntry.live), *conditions
    )
    found = db.session.execute(total.group_by(LedgerEntry.currency))
    return {currency: int(amount) for currency, amount in found}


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
