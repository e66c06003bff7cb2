"""Balances, and the entries that explain them. No other module changes a balance.

A checkout draws on a balance when it is placed. A credit is drawn for a line, and is restored when
that line ends. Gift money is drawn for a whole order, and is restored if the order is cancelled or
refunded.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from fractions import Fraction
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager
from sqlalchemy.orm.attributes import set_committed_value

from gateways import clock
from models import Balance, BalanceEntry, Grant, Line, Order
from models.database import db, id_of, rows_changed
from models.grants import BalanceChange
from models.jobs import JobKind
from models.states import IN_CHECKOUT, BalanceState, OrderState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import CodeUnavailable, GiftCardUnavailable, Invalid
from rules.language import gettext
from rules.money import round_half_up, smallest_amount
from services import jobs, timeline
from services.catalogue import catalogue
from services.grants.base import GrantKind
from services.locks import LockedOrder, lock

_LEAST_TIME_TO_REBOOK = timedelta(days=90)
_WITH_GRANT = sa.select(Balance).join(Balance.grant).options(contains_eager(Balance.grant))

# Balances, each with the grant, the line and the order that issued it.
ITS_ORDER = contains_eager(Balance.grant).contains_eager(Grant.line).contains_eager(Line.order)
WITH_ORDER = (
    sa.select(Balance).join(Balance.grant).join(Grant.line).join(Line.order).options(ITS_ORDER)
)


class Draw(NamedTuple):
    balance_id: int
    line_id: int
    amount: int


class MoneyDrawn(NamedTuple):
    balance_id: int
    amount: int


class WithBalance(GrantKind):
    """A kind whose grant carries a balance, of which only what is unused can be refunded."""

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        for balance in map(balance_of, grants):
            _revoke_unused(order, balance)
        super().revoke(order, grants)

    def refundable(self, grant: Grant) -> int:
        line, balance = grant.line, balance_of(grant)
        unused = Fraction(line.amount * min(unused_of(balance), balance.issued), balance.issued)
        gone_back = line.amount - line.unreturned
        return max(0, round_half_up(unused, smallest_amount(line.order.currency)) - gone_back)


def unused_of(balance: Balance) -> int:
    """How much of what was issued is unspent. What staff added is left out, and is spent last."""
    return max(0, balance.balance - max(0, _adjustments_of(balance)))


def balance_of(grant: Grant) -> Balance:
    assert grant.balance
    return grant.balance


def by_code(code: str) -> Balance | None:
    return db.session.scalar(_WITH_GRANT.where(Grant.code == code))


def issue(
    order: LockedOrder,
    grant: Grant,
    number: int,
    classes: Sequence[str] = (),
    currency: str | None = None,
) -> None:
    grant.balance = Balance(
        state=BalanceState.OPEN, classes=list(classes), currency=currency, issued=number, balance=0
    )
    _change(grant.balance, number, BalanceChange.ISSUED)


def draw(order: LockedOrder, paid_from: Mapping[Line, int]) -> None:
    """Draw one credit for each line, from the balance with that id. If this raises, roll back."""
    found = {each.id: each for each in _lock(Balance.id.in_(paid_from.values()))}
    for line, balance_id in paid_from.items():
        balance = found[balance_id]
        is_usable = balance.usable_at(clock.now())
        if not (is_usable and _change(balance, -1, BalanceChange.DRAWN, line_id=line.id)):
            raise CodeUnavailable(gettext("Those credits have just been used in another checkout."))
    _inherit_mode(order, found.values())


def draw_money(order: LockedOrder) -> None:
    """Take the order's `gift_amount` off its gift card. If this raises, roll back."""
    card = next((each for each in _lock(Grant.code == order.gift_card) if each.is_open), None)
    if not (card and _change(card, -order.gift_amount, BalanceChange.DRAWN, order_id=order.id)):
        raise GiftCardUnavailable(gettext("That gift card has just been used in another checkout."))
    _inherit_mode(order, [card])


def _inherit_mode(order: LockedOrder, paid_from: Iterable[Balance]) -> None:
    """An order that balances pay for in full is live only if they were bought with real money."""
    if not order.due:
        order.live = all(each.grant.line.order.live for each in paid_from)


def lock_for_drawing(order: LockedOrder, credits: Iterable[int]) -> None:
    """Lock an order's credits and its gift card together, so that all are in order of id."""
    _lock(sa.or_(Balance.id.in_(credits), Grant.code == order.gift_card))


def restore_money(order: LockedOrder, amount: int | None = None) -> None:
    """Put gift money back. With no amount, it is all that is still drawn, so it can be repeated."""
    if drawn := money_drawn_by(order):
        [card] = _lock(Balance.id == drawn.balance_id)
        restored = drawn.amount if amount is None else amount
        _change(card, restored, BalanceChange.RESTORED, order_id=order.id)


def can_take_money_back(order: LockedOrder) -> bool:
    drawn = money_drawn_by(order)
    return drawn is not None and takes_refunds(_lock(Balance.id == drawn.balance_id)[0])


def takes_refunds(card: Balance) -> bool:
    """Money on a card that has ended, or that is in the shop's old currency, could not be spent."""
    return card.is_open and card.currency == catalogue.current().currency


def money_drawn_by(order: Order) -> MoneyDrawn | None:
    if not order.gift_amount:
        return None
    net = sa.func.sum(BalanceEntry.change)
    query = sa.select(BalanceEntry.balance_id, net).filter_by(order_id=order.id)
    found = db.session.execute(query.group_by(BalanceEntry.balance_id).having(net < 0)).first()
    return MoneyDrawn(found[0], -int(found[1])) if found else None


def adjust(order: LockedOrder, balance: Balance, change: int, note: str) -> bool:
    """False if that would make it negative."""
    return _change(balance, change, BalanceChange.ADJUSTED, note=note)


def void(order: LockedOrder, balance: Balance, note: str) -> None:
    """Stop a gift card from being spent. It keeps its balance, so its purchase can be refunded."""
    if advance(balance, BalanceState.VOID):
        _change(balance, 0, BalanceChange.VOIDED, note=note)
        end_checkouts(balance, "void")


def end_checkouts(card: Balance, occasion: str) -> None:
    """Queue the cancellation of the unpaid orders that draw on this gift card."""
    jobs.enqueue(JobKind.END_CREDIT_BOOKINGS, card.id, occasion=occasion)


def _adjustments_of(balance: Balance) -> int:
    net = sa.select(sa.func.sum(BalanceEntry.change)).where(BalanceEntry.balance_id == balance.id)
    return int(db.session.scalar(net.where(BalanceEntry.why == BalanceChange.ADJUSTED)) or 0)


def restore(order: LockedOrder, lines: Iterable[Line]) -> None:
    """Give back the credits that these lines still have drawn, so a repeat does nothing."""
    for balance, each in _locked_draws(lines):
        _change(balance, each.amount, BalanceChange.RESTORED, line_id=each.line_id)


def allow_time_to_rebook(order: LockedOrder, lines: Iterable[Line]) -> None:
    """When the shop cancels a date, extend the credits that come back, so that they can be used."""
    for balance, _ in _locked_draws(lines):
        if balance.is_open and (until := balance.grant.valid_until):
            balance.grant.valid_until = max(until, clock.now() + _LEAST_TIME_TO_REBOOK)


def _revoke_unused(order: LockedOrder, balance: Balance) -> None:
    if balance.balance:
        _change(balance, -balance.balance, BalanceChange.REVOKED)


def close(order: LockedOrder, balance: Balance) -> None:
    """For a balance whose price has all gone back. The coming seats that it paid for end too."""
    if advance(balance, BalanceState.CLOSED):
        _revoke_unused(order, balance)
        jobs.enqueue(JobKind.END_CREDIT_BOOKINGS, balance.id)


def drawn_by(lines: Iterable[Line]) -> list[Draw]:
    ids = [line.id for line in lines if line.by_credit]
    return _draws(BalanceEntry.line_id.in_(ids)) if ids else []


def that_paid_for(line: Line) -> Balance:
    """Also once its credit has been restored."""
    drawn = sa.select(BalanceEntry.balance_id).filter_by(line_id=line.id)
    return db.session.scalars(sa.select(Balance).where(Balance.id.in_(drawn))).one()


def lines_paid_from(balance_id: int) -> Sequence[Line]:
    ids = [each.line_id for each in _draws(BalanceEntry.balance_id == balance_id)]
    return db.session.scalars(sa.select(Line).where(Line.id.in_(ids)).order_by(Line.id)).all()


def sales_paid_from(cards: Iterable[Balance]) -> dict[str, int]:
    """The gift money that each order which still stands has drawn, by the order's public id."""
    net = sa.func.sum(BalanceEntry.change)
    query = sa.select(Order.public_id, net).join(BalanceEntry, BalanceEntry.order_id == Order.id)
    query = query.where(BalanceEntry.balance_id.in_(card.id for card in cards))
    query = query.where(Order.state == OrderState.PAID).group_by(Order.id).having(net < 0)
    return {order: -int(change) for order, change in db.session.execute(query.order_by(Order.id))}


def checkouts_drawing_on(balance_id: int) -> Sequence[Order]:
    entries = sa.select(sa.func.coalesce(BalanceEntry.order_id, Line.order_id))
    entries = entries.outerjoin_from(BalanceEntry, Line).where(
        BalanceEntry.balance_id == balance_id
    )
    query = sa.select(Order).where(Order.id.in_(entries), Order.state.in_(IN_CHECKOUT))
    return db.session.scalars(query.order_by(Order.id)).all()


def history(balance: Balance) -> Sequence[tuple[BalanceEntry, Order | None]]:
    query = sa.select(BalanceEntry, Order).outerjoin_from(BalanceEntry, Line)
    query = query.outerjoin(
        Order, Order.id == sa.func.coalesce(BalanceEntry.order_id, Line.order_id)
    )
    query = query.where(BalanceEntry.balance_id == balance.id).order_by(BalanceEntry.id)
    return [(entry, order) for entry, order in db.session.execute(query)]


def lock_all(order: LockedOrder) -> None:
    """Lock and reread the balances that the order issued, and those that paid for it."""
    ids = [line.balance.id for line in order.lines if line.balance]
    draws = [*drawn_by(order.lines), money_drawn_by(order)]
    ids += [each.balance_id for each in draws if each]
    if ids:
        _lock(Balance.id.in_(ids))


def _draws(condition: sa.ColumnElement[bool]) -> list[Draw]:
    by = (BalanceEntry.balance_id, BalanceEntry.line_id)
    net = sa.func.sum(BalanceEntry.change)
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


def _change(balance: Balance, change: int, why: BalanceChange, **cause: int | str) -> bool:
    """The guard against spending twice: the check and the change are one statement."""
    after = Balance.balance + change
    enough = sa.update(Balance).where(Balance.id == id_of(balance), after >= 0)
    if not rows_changed(enough.values(balance=after)):
        return False
    set_committed_value(balance, "balance", balance.balance + change)
    db.session.add(
        BalanceEntry(balance_id=balance.id, why=why, change=change, at=clock.now(), **cause)
    )
    return True


@contextmanager
def changing_by_hand(balance: Balance, actor: Actor, done: str) -> Iterator[LockedOrder]:
    """Lock an open balance for staff to change, and then record what was `done` on its order."""
    with lock(balance.grant.line.order) as order:
        lock_all(order)
        if not balance.is_open:
            raise Invalid(
                "That gift card is no longer valid."
                if balance.currency
                else "These credits ended when their money went back."
            )
        yield order
        timeline.record(order, TimelineKind.STAFF_ACTION, actor, done)
