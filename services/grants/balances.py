"""Balances, and the entries that explain them. Nothing else changes either.

A checkout draws on a balance as it holds seats. The draw stands while its order is in checkout or
its line is valid, and is then restored.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager
from sqlalchemy.orm.attributes import set_committed_value

from gateways import clock
from models import Balance, BalanceEntry, Grant, Line, Order
from models.database import db, id_of, rows_changed
from models.grants import BalanceChange
from models.jobs import JobKind
from models.states import IN_CHECKOUT, BalanceState, advance
from rules.errors import CodeUnavailable
from services import jobs
from services.locks import LockedOrder

_LEAST_TIME_TO_REBOOK = timedelta(days=90)
_WITH_GRANT = sa.select(Balance).join(Balance.grant).options(contains_eager(Balance.grant))


class Draw(NamedTuple):
    balance_id: int
    line_id: int
    amount: int


def by_code(code: str) -> Balance | None:
    return db.session.scalar(_WITH_GRANT.where(Grant.code == code))


def issue(order: LockedOrder, grant: Grant, number: int, classes: list[str]) -> None:
    balance = Balance(state=BalanceState.OPEN, classes=classes, issued=number, balance=0)
    grant.balance = balance
    _change(balance, number, BalanceChange.ISSUED)


def draw(order: LockedOrder, code: str) -> None:
    """One credit for each line that is paid so. If this raises, the caller must roll back."""
    found = _lock(Grant.code == code)
    usable = [each for each in found if each.is_open and not each.grant.has_expired(clock.now())]
    for line in (line for line in order.lines if line.by_credit):
        if not (usable and _change(usable[0], -1, BalanceChange.DRAWN, line.id)):
            raise CodeUnavailable("Those credits have just been used in another checkout.")
    if not order.total:  # as real as the credits are, whichever key the shop has
        order.live |= usable[0].grant.line.order.live


def restore(order: LockedOrder, lines: Iterable[Line]) -> None:
    """Only what is still drawn, so a second call changes nothing."""
    for balance, each in _locked_draws(lines):
        _change(balance, each.amount, BalanceChange.RESTORED, each.line_id)


def allow_time_to_rebook(order: LockedOrder, lines: Iterable[Line]) -> None:
    """When it is the shop that cancels, a credit must not come back only to expire."""
    for balance, _ in _locked_draws(lines):
        if balance.is_open and (until := balance.grant.valid_until):
            balance.grant.valid_until = max(until, clock.now() + _LEAST_TIME_TO_REBOOK)


def revoke_unused(order: LockedOrder, balance: Balance) -> None:
    if balance.balance == balance.issued:
        advance(balance, BalanceState.CLOSED)  # nothing can come back to it
    if balance.balance:
        _change(balance, -balance.balance, BalanceChange.REVOKED)


def close(order: LockedOrder, balance: Balance) -> None:
    """All of its money has gone back, so the seats still to come that it paid for go too."""
    if advance(balance, BalanceState.CLOSED):
        revoke_unused(order, balance)
        jobs.enqueue(JobKind.END_CREDIT_BOOKINGS, balance.id)


def drawn_by(lines: Iterable[Line]) -> list[Draw]:
    ids = [line.id for line in lines if line.by_credit]
    return _draws(BalanceEntry.line_id.in_(ids)) if ids else []


def lines_paid_from(balance_id: int) -> Sequence[Line]:
    ids = [each.line_id for each in _draws(BalanceEntry.balance_id == balance_id)]
    return db.session.scalars(sa.select(Line).where(Line.id.in_(ids)).order_by(Line.id)).all()


def is_in_a_checkout(balance: Balance) -> bool:
    drawing = sa.select(Order.id).join(Order.lines).join(BalanceEntry)
    drawing = drawing.where(BalanceEntry.balance_id == balance.id, Order.state.in_(IN_CHECKOUT))
    return bool(db.session.scalar(sa.select(drawing.exists())))


def lock_all(order: LockedOrder) -> None:
    """Those that it gave and those that paid for it, read afresh: other orders change them."""
    ids = [line.balance.id for line in order.lines if line.balance]
    if ids := ids + [each.balance_id for each in drawn_by(order.lines)]:
        _lock(Balance.id.in_(ids))


def _draws(condition: sa.ColumnElement[bool]) -> list[Draw]:
    by, net = (BalanceEntry.balance_id, BalanceEntry.line_id), sa.func.sum(BalanceEntry.change)
    query = sa.select(*by, net).where(condition).group_by(*by).having(net < 0).order_by(*by)
    rows = db.session.execute(query)
    return [Draw(balance, line, -int(change)) for balance, line, change in rows if line]


def _locked_draws(lines: Iterable[Line]) -> list[tuple[Balance, Draw]]:
    if not (draws := drawn_by(lines)):
        return []
    found = {each.id: each for each in _lock(Balance.id.in_(each.balance_id for each in draws))}
    return [(found[each.balance_id], each) for each in draws]


def _lock(condition: sa.ColumnElement[bool]) -> Sequence[Balance]:
    query = _WITH_GRANT.where(condition).order_by(Balance.id).with_for_update(key_share=True)
    return db.session.scalars(query.execution_options(populate_existing=True)).all()


def _change(balance: Balance, change: int, why: BalanceChange, line_id: int | None = None) -> bool:
    """The guard against spending twice: the check and the change are one statement."""
    after = Balance.balance + change
    enough = sa.update(Balance).where(Balance.id == id_of(balance), after >= 0)
    if not rows_changed(enough.values(balance=after)):
        return False
    set_committed_value(balance, "balance", balance.balance + change)
    db.session.add(
        BalanceEntry(balance_id=balance.id, line_id=line_id, why=why, change=change, at=clock.now())
    )
    return True
