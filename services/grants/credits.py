"""Credits for classes: a pack of them, or one in exchange for a seat."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from fractions import Fraction

import sqlalchemy as sa

from gateways import clock
from models import Balance, Grant, Line, Order
from rules.catalogue import Kind
from rules.codes import clean_code, random_code
from rules.errors import CodeUnavailable
from rules.money import round_half_up, smallest_amount
from rules.quote import Credits
from services.grants import balances
from services.grants.base import GrantKind
from services.locks import LockedOrder

CODE_PREFIX = "CR-"
_SEAT_CREDIT_LASTS = timedelta(days=365)


class ClassCredits(GrantKind):
    name = "credits"
    sold_as = (Kind.PACK,)

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        for line in lines:
            [grant] = self.add([line], timedelta(days=line.terms["valid_days"]))
            balances.issue(order, grant, line.terms["credits"], line.terms["classes"])

    def give_for_seat(self, order: LockedOrder, line: Line) -> None:
        [grant] = self.add([line], _SEAT_CREDIT_LASTS)
        balances.issue(order, grant, 1, [line.product.slug])

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        for grant in grants:
            balances.revoke_unused(order, _balance_of(grant))
        super().revoke(order, grants)

    def refundable(self, grant: Grant) -> int:
        line, balance = grant.line, _balance_of(grant)
        unused = Fraction(line.amount * balance.balance, balance.issued)
        gone_back = line.amount - line.unreturned
        return max(0, round_half_up(unused, smallest_amount(line.order.currency)) - gone_back)

    def new_code(self) -> str:
        return CODE_PREFIX + random_code(4, 4, 4)

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        return {"has credits with no balance": ~Grant.balance.has()}


def spendable(text: str, own_order: Order | None) -> Credits | None:
    """None if it is no code for credits. What the buyer's open order has drawn is still theirs."""
    if (balance := find(text)) is None:
        return None
    if not balance.is_open or balance.grant.has_expired(clock.now()):
        raise CodeUnavailable("Those credits have expired.")
    theirs = balances.drawn_by(own_order.lines) if own_order else []
    number = balance.balance + sum(each.amount for each in theirs if each.balance_id == balance.id)
    if not number:
        raise CodeUnavailable("Those credits are all used, or in another checkout.")
    return Credits(clean_code(text), number, balance.classes)


def find(text: str) -> Balance | None:
    code = clean_code(text)
    return balances.by_code(code) if code.startswith(CODE_PREFIX) else None


def _balance_of(grant: Grant) -> Balance:
    assert grant.balance
    return grant.balance


CREDITS = ClassCredits()
