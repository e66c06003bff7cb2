"""Credits for classes: a pack of them, or one in exchange for a seat."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Balance, Grant, Line, Order
from rules.codes import clean_code, random_code
from rules.errors import CodeUnavailable
from rules.products import Kind
from rules.quote import Credits
from rules.wording import count
from services.catalogue import catalogue
from services.grants import balances
from services.grants.balances import WithBalance, balance_of
from services.locks import LockedOrder

CODE_PREFIX = "CR-"
_SEAT_CREDIT_LASTS = timedelta(days=365)


class ClassCredits(WithBalance):
    name = "credits"
    sold_as = (Kind.PACK,)
    code_name = "credit code"

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        for line in lines:
            [grant] = self.add([line], timedelta(days=line.terms["valid_days"]))
            balances.issue(order, grant, line.terms["credits"], line.terms["classes"])

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        for balance in map(balance_of, grants):
            if balances.unused_of(balance) >= balance.issued:  # so all its price goes back
                balances.close(order, balance)
        super().revoke(order, grants)

    def give_for_seat(self, order: LockedOrder, line: Line) -> None:
        [grant] = self.add([line], _SEAT_CREDIT_LASTS)
        balances.issue(order, grant, 1, [line.product.slug])

    def new_code(self) -> str:
        return CODE_PREFIX + random_code(4, 4, 4)

    def describe(self, grant: Grant) -> str | None:
        shop, balance = catalogue.current(), balance_of(grant)
        if not balance.usable_at(clock.now()):
            return None
        classes = " or ".join(shop.products[slug].name for slug in balance.classes)
        until = f", until {shop.when(grant.valid_until)}" if grant.valid_until else ""
        return (
            f"You have {count(balance.balance, 'credit')} for {classes}{until}. Enter this code "
            f"when you book:\n{grant.code}"
        )

    def after_erasure(self, grant: Grant) -> str | None:
        if not (left := balance_of(grant).usable_at(clock.now())):
            return None
        return (
            f"They have {count(left, 'credit')} left (order {grant.line.order.public_id}). The "
            "code still works, but nobody can send it to them again."
        )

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
    return Credits(clean_code(text), number, balance.classes, _dearest_for(balance.grant.line))


def _dearest_for(line: Line) -> int | None:
    """A child's seat must not become an adult's. An early bird's price may be gone by then."""
    shop = catalogue.current()
    if line.gives == CREDITS.name or (own := shop.variant(line.variant_id)) is None:
        return None
    may_be_gone = own.on_sale_until or own.limit is not None or not own.on_sale
    return max(own.price, shop.products[line.product.slug].price) if may_be_gone else own.price


def find(text: str) -> Balance | None:
    code = clean_code(text)
    return balances.by_code(code) if code.startswith(CODE_PREFIX) else None


CREDITS = ClassCredits()
