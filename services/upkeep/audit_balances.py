"""The audit's promises about what orders draw on: the uses of codes, credits and gift money."""

from collections.abc import Iterator

import sqlalchemy as sa

from models import Balance, BalanceEntry, Code, Grant, Line, Order, Payment, Refund, Reservation
from models.grants import BalanceChange
from models.lines import LINE_IS_VALID
from models.payments import PaymentKind
from models.states import IN_CHECKOUT, SOLD, OrderState, RefundState
from services.live_mode import counts_as_real
from services.upkeep.audit_queries import Check, count_of, orders_that, sum_of


def codes() -> Iterator[Check]:
    def used_by(*states: OrderState) -> sa.ScalarSelect[int]:
        return count_of(
            Reservation.code_id == Code.id,
            Reservation.order.has(Order.state.in_(states)),
            # Going live gives back the uses of test orders.
            sa.or_(Reservation.released_at.is_(None), Reservation.order.has(counts_as_real())),
        )

    sales, checkouts = used_by(*SOLD), used_by(*IN_CHECKOUT)
    reserved = Code.taken - Code.redeemed
    faults = {
        "is on more orders than it has uses": sales + checkouts > Code.uses,
        "is reserved, but its checkout has ended": reserved > checkouts,
        "is in a checkout, but is not reserved": reserved < checkouts,
        "is redeemed without a sale, or the reverse": Code.redeemed != sales,
    }
    for fault, condition in faults.items():
        yield Check("code", fault, sa.select(Code.code).where(condition))


def credits() -> Iterator[Check]:
    drawn = -sum_of(BalanceEntry.change, BalanceEntry.line_id == Line.id)
    from_a_balance = sa.and_(Line.by_credit, Line.membership_id.is_(None))
    stands = sa.and_(from_a_balance, sa.or_(Order.state.in_(IN_CHECKOUT), LINE_IS_VALID))
    yield orders_that(
        "has a seat on credit, but no credit was spent on it",
        Order.lines.any(sa.and_(stands, drawn != 1)),
    )
    yield orders_that(
        "keeps a credit for a seat that has ended", Order.lines.any(sa.and_(~stands, drawn != 0))
    )
    yield _unexplained(Balance.currency.is_(None))


def gift_money() -> Iterator[Check]:
    drawn = -sum_of(BalanceEntry.change, BalanceEntry.order_id == Order.id)
    its_tender = sa.and_(Payment.order_id == Order.id, Payment.kind == PaymentKind.GIFT_CARD)
    put_back = sum_of(
        Refund.amount,
        Refund.payment_id.in_(sa.select(Payment.id).where(its_tender).correlate(Order)),
        Refund.state == RefundState.SUCCEEDED,
        Refund.by_hand == sa.false(),
    )
    should_have = sa.case(
        (Order.state.in_(IN_CHECKOUT), Order.gift_amount),
        else_=sum_of(Payment.amount, its_tender) - put_back,
    )
    yield orders_that(
        "took another amount from a gift card than it holds or was paid with",
        drawn != should_have,
        counts_as_real(),
    )
    yield _unexplained(Balance.currency.is_not(None))


def _unexplained(which: sa.ColumnElement[bool]) -> Check:
    its_own = BalanceEntry.balance_id == Balance.id
    adjusted = sum_of(BalanceEntry.change, its_own, BalanceEntry.why == BalanceChange.ADJUSTED)
    is_wrong = sa.or_(
        Balance.balance != sum_of(BalanceEntry.change, its_own),
        Balance.balance > Balance.issued + adjusted,
    )
    return orders_that(
        "has a balance that its entries do not explain",
        Order.lines.any(Line.grants.any(Grant.balance.has(sa.and_(which, is_wrong)))),
    )
