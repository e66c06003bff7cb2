"""The credits, gift cards and licences that a person has. Each takes a few statements."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager

from gateways import clock
from models import Activation, Balance, Customer, Grant, Line, Order, Payment
from models.database import db
from models.states import BalanceState
from rules.gifts import Gift
from rules.text import folded
from services.grants import balances
from services.grants.licences import LICENCES, works
from services.live_mode import counts_as_real
from services.search import orders_that_may_give_to

_BALANCES = balances.WITH_ORDER.order_by(Balance.id.desc())
_GIFT_CARDS = _BALANCES.where(Balance.currency.is_not(None)).options(
    balances.ITS_ORDER.selectinload(Order.payments).selectinload(Payment.disputes)
)


class HeldGiftCards(NamedTuple):
    sent_to_them: Sequence[Balance]
    kept: Sequence[Balance]  # from their own orders, and meant for nobody else
    for_others: Sequence[Balance]

    @property
    def balance(self) -> dict[str, int]:
        """What is left on those that are theirs to spend, by currency."""
        total: Counter[str] = Counter()
        for card in (*self.sent_to_them, *self.kept):
            total[card.currency or ""] += card.usable_at(clock.now())
        return dict(+total)


def credits(customer: Customer) -> list[Balance]:
    """All of the customer's credits, with those that can be spent first."""
    query = _BALANCES.where(Order.customer_id == customer.id, Balance.currency.is_(None))
    found = db.session.scalars(query.where(counts_as_real()))
    return sorted(found, key=lambda pack: not pack.usable_at(clock.now()))


def usable_in(packs: Iterable[Balance]) -> int:
    return sum(pack.usable_at(clock.now()) for pack in packs)


def usable_credits() -> sa.ScalarSelect[int]:
    """The same sum as `usable_in`, as a column for a query of customers."""
    has_time_left = sa.or_(Grant.valid_until.is_(None), Grant.valid_until > clock.now())
    return (
        sa.select(sa.func.coalesce(sa.func.sum(Balance.balance), 0))
        .join_from(Order, Line)
        .join(Line.grants)
        .join(Grant.balance)
        .where(Order.customer_id == Customer.id, counts_as_real(), has_time_left)
        .where(Balance.currency.is_(None), Balance.state == BalanceState.OPEN)
        .scalar_subquery()
    )


def gift_cards(customer: Customer, emails: Collection[str]) -> HeldGiftCards:
    received = _gift_cards_sent_to(emails)
    kept, for_others = [], []
    for card in db.session.scalars(_GIFT_CARDS.where(Order.customer_id == customer.id)):
        if card in received:
            continue
        line = card.grant.line
        names_another = folded(line.attendee or "") not in ("", folded(customer.name or ""))
        if Gift.of(line.answers).email or names_another:
            for_others.append(card)
        else:
            kept.append(card)
    return HeldGiftCards(received, kept, for_others)


def _gift_cards_sent_to(emails: Collection[str]) -> Sequence[Balance]:
    query = _GIFT_CARDS.where(Line.answers["email"].as_string().in_(emails))
    likely = Line.order_id.in_(orders_that_may_give_to(emails))
    return db.session.scalars(query.where(likely)).all()


def licences(customer: Customer) -> list[tuple[Grant, int]]:
    """The customer's valid licence keys, each with the number of devices that it is on."""
    devices = sa.select(sa.func.count()).where(Activation.grant_id == Grant.id).scalar_subquery()
    its_line = contains_eager(Grant.line)
    query = (
        sa.select(Grant, devices)
        .join(Grant.line)
        .join(Line.order)
        .where(Order.customer_id == customer.id, counts_as_real())
        .where(Grant.kind == LICENCES.name)
        .options(its_line.contains_eager(Line.order), its_line.joinedload(Line.product))
    )
    return [
        (grant, used)
        for grant, used in db.session.execute(query.order_by(Grant.id.desc()))
        if works(grant)
    ]
