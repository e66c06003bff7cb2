"""The audit's promises about money."""

from collections.abc import Iterator

import sqlalchemy as sa

from models import Attempt, Balance, Dispute, Grant, LedgerEntry, Line, Order, Payment, Refund
from models.database import db
from models.lines import LINE_IS_VALID
from models.states import (
    REFUNDS_FOR_STAFF,
    SENT_REFUNDS,
    SOLD,
    UNPAID,
    BalanceState,
    GrantState,
    OrderState,
    PaymentState,
    RefundState,
)
from rules.stripe_facts import DisputeStatus
from rules.verdict import proves_country
from services.live_mode import counts_as_real
from services.upkeep.audit_queries import Check, orders_that, sum_of

_KEPT = Payment.returned_for.is_(None)
_CAPTURED = Payment.state == PaymentState.CAPTURED


def _of_payment(*refund_is: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    """Its refunds of that sort, with what it has lost in disputes."""
    refunded = sum_of(Refund.amount, Refund.payment_id == Payment.id, *refund_is)
    is_lost = Dispute.status == DisputeStatus.LOST
    return refunded + sum_of(Dispute.amount, Dispute.payment_id == Payment.id, is_lost)


def _of_tenders(amount: sa.SQLColumnExpression[int]) -> sa.ScalarSelect[int]:
    total = sa.select(sa.func.coalesce(sa.func.sum(amount), 0)).select_from(Payment)
    return total.where(Payment.order_id == Order.id, _KEPT).correlate(Order).scalar_subquery()


_GONE = _of_payment(Refund.state.in_(SENT_REFUNDS))
_PROMISED = _of_payment(Refund.state != RefundState.UNNEEDED)
_MATCHED = sum_of(Line.refunded, Line.order_id == Order.id) + sum_of(
    Line.goodwill, Line.order_id == Order.id
)


def money() -> Iterator[Check]:
    yield orders_that(
        "is paid without a kept payment",
        Order.state.in_(SOLD),
        sa.or_(~Order.payments.any(_KEPT), Order.payments.any(sa.and_(_KEPT, ~_CAPTURED))),
    )
    no_sale = Order.state.in_([*UNPAID, OrderState.CANCELLED])
    yield orders_that("keeps a payment without a sale", no_sale, Order.payments.any(_KEPT))
    watched = Payment.attempt.has(Attempt.next_check_at.is_not(None))
    unreturned = sa.or_(
        Payment.state == PaymentState.AUTHORISED, sa.and_(_CAPTURED, Payment.amount > _PROMISED)
    )
    yield orders_that(
        "has a refused payment that is not being returned",
        Order.payments.any(sa.and_(~_KEPT, unreturned, ~watched)),
        counts_as_real(),
    )


def returns() -> Iterator[Check]:
    sold = sa.and_(Order.state.in_(SOLD), counts_as_real())
    promised, gone = _of_tenders(_PROMISED), _of_tenders(_GONE)
    has_credit = Line.grants.any(Grant.balance.has(Balance.state != BalanceState.CLOSED))
    kept_for_nothing = sa.and_(
        ~LINE_IS_VALID, ~has_credit, Line.refunded + Line.goodwill < Line.amount
    )
    yield orders_that(
        "keeps money for something that it has voided",
        sold,
        sa.or_(promised < _MATCHED, Order.lines.any(kept_for_nothing)),
    )
    yield orders_that(
        "gives access or credit, though all its money has gone back",
        sold,
        gone >= Order.total,
        Order.total > _MATCHED,
    )
    yield orders_that(
        "has money refunded that matches no item, and staff are not told",
        sold,
        sa.case((promised < Order.total, promised), else_=Order.total) - _MATCHED > Order.unmatched,
    )
    is_owed = Payment.refunds.any(Refund.state.in_(REFUNDS_FOR_STAFF))
    yield orders_that(
        "has a refund owed that is more than is left of its payment",
        Order.payments.any(sa.and_(is_owed, Payment.amount < _PROMISED)),
    )
    exchanged = Line.grants.any(sa.and_(Grant.kind != Line.gives, Grant.state == GrantState.VALID))
    yield orders_that(
        "gave both money and a credit for one seat",
        Order.lines.any(sa.and_(exchanged, Line.refunded > 0)),
    )


def ledger() -> Iterator[Check]:
    entered = sum_of(
        LedgerEntry.amount, LedgerEntry.order_id == Order.id, LedgerEntry.payment_id == Payment.id
    )
    is_final = sa.and_(_CAPTURED, sa.or_(~_KEPT, Order.paid_at.is_not(None)))
    wrong = entered != sa.case((is_final, Payment.amount - _GONE), else_=0)
    yield orders_that(
        "has a payment whose entries do not add up to what the shop still has of it",
        Order.payments.any(wrong),
        counts_as_real(),
    )


def unproven_regions() -> Iterator[tuple[str, str]]:
    """The id of each order whose card did not earn its price, and what it was paid by."""
    sales = (
        sa.select(Order.public_id, Order.card_countries, Payment.method, Payment.card_country)
        .join(Order.payments)
        .where(
            _KEPT,
            Payment.amount > 0,
            Order.check_waived_by.is_(None),
            sa.func.json_array_length(Order.card_countries) > 0,
        )
    )
    for public_id, countries, method, card_country in db.session.execute(sales):
        if not proves_country(method, card_country, countries):
            yield (
                public_id,
                f"has a regional price paid by {method} from {card_country or 'nowhere known'}",
            )


def amounts() -> Iterator[Check]:
    yield orders_that(
        "was charged another amount than its total",
        Order.state.in_(SOLD),
        sa.or_(
            _of_tenders(Payment.amount) != Order.total,
            Order.payments.any(sa.and_(_KEPT, Payment.currency != Order.currency)),
        ),
    )
    yield orders_that(
        "has lines that do not add up",
        sum_of(Line.amount, Line.order_id == Order.id) != Order.total,
    )
