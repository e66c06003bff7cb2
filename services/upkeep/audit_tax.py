"""The audit's promises about tax, and about the documents that show it."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models import LedgerEntry, LedgerLine, Line, Order, Receipt, Refund, Series
from models.ledger import LedgerKind
from models.receipts import ReceiptKind
from models.states import SENT_REFUNDS
from services.live_mode import counts_as_real
from services.upkeep.audit_queries import Check, count_of, orders_that, sum_of


def _entered(
    column: sa.SQLColumnExpression[int], *conditions: sa.ColumnElement[bool]
) -> sa.ScalarSelect[int]:
    total = sa.select(sa.func.coalesce(sa.func.sum(column), 0)).join_from(LedgerLine, LedgerEntry)
    return total.where(*conditions).correlate_except(LedgerLine, LedgerEntry).scalar_subquery()


def parts() -> Iterator[Check]:
    shared = sum_of(LedgerLine.amount, LedgerLine.entry_id == LedgerEntry.id)
    yield orders_that(
        "has an entry whose lines do not add up to it",
        Order.ledger.any(sa.and_(LedgerEntry.of_sale, LedgerEntry.amount != shared)),
    )
    its_own, is_sale = LedgerLine.line_id == Line.id, LedgerEntry.kind == LedgerKind.SALE
    tax = sa.func.coalesce(Line.tax, 0)
    is_misentered = sa.or_(
        _entered(LedgerLine.amount, its_own, is_sale) != Line.amount,
        _entered(LedgerLine.tax, its_own, is_sale) != tax,
    )
    yield orders_that(
        "has a line that was entered with another amount or tax",
        Order.paid_at.is_not(None),
        Order.lines.any(is_misentered),
    )
    left, tax_left = (sum_of(column, its_own) for column in (LedgerLine.amount, LedgerLine.tax))
    yield orders_that(
        "has given back more of a line, or of its tax, than was paid",
        Order.lines.any(sa.or_(~left.between(0, Line.amount), ~tax_left.between(0, tax))),
    )


def documents() -> Iterator[Check]:
    later = aliased(Receipt)
    is_last = ~sa.exists().where(
        later.order_id == Receipt.order_id, later.replaces == Receipt.number
    )
    tax = sa.func.coalesce(Receipt.tax, 0)
    of_lines = sum_of(Line.tax, Line.order_id == Receipt.order_id)
    is_wrong = sa.or_(Receipt.amount != Order.total, tax != of_lines)
    yield orders_that(
        "has a receipt for another amount or tax than its sale",
        Order.receipts.any(sa.and_(Receipt.kind == ReceiptKind.RECEIPT, is_wrong)),
    )
    its_refund = (
        LedgerEntry.order_id == Receipt.order_id,
        LedgerEntry.refund_id == Receipt.refund_id,
    )
    is_wrong = sa.or_(
        Receipt.amount != -_entered(LedgerLine.amount, *its_refund),
        tax != -_entered(LedgerLine.tax, *its_refund),
    )
    stands = sa.and_(is_last, Receipt.refund.has(Refund.state.in_(SENT_REFUNDS)))
    yield orders_that(
        "has a credit note for another amount or tax than its refund",
        Order.receipts.any(sa.and_(stands, is_wrong)),
        counts_as_real(),
    )
    issued = count_of(Receipt.number.startswith(Series.prefix + "-"))
    with_a_gap = sa.select(Series.prefix).where(issued != Series.last)
    yield Check("series", "has a gap in its numbers", with_a_gap)
