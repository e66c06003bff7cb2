"""Numbered receipts and credit notes."""

from fractions import Fraction
from functools import cache

import sqlalchemy as sa

from gateways import clock
from models import Receipt, Refund, Series
from models.database import db, on_sqlite, upsert
from models.inserts import insert
from rules.catalogue import Catalogue
from rules.money import round_half_up, smallest_amount
from services.catalogue import catalogue
from services.locks import LockedOrder


def issue(order: LockedOrder) -> None:
    tender = order.stripe_tender
    _add(order, "R", order.total, tender.tax if tender else None, None)


def issue_credit_note(order: LockedOrder, refund: Refund) -> None:
    if not order.receipts or any(each.refund is refund for each in order.receipts):
        return
    _add(order, "C", refund.amount, None if refund.payment.tax is None else _tax_in(refund), refund)


def _tax_in(refund: Refund) -> int:
    """Of the running total, so that the notes for a whole payment add up to its tax exactly."""
    payment, order = refund.payment, refund.payment.order
    notes = (each for each in order.receipts if not each.is_cancelled)
    earlier = [each for each in notes if each.refund and each.refund.payment is payment]
    untaxed = [line for line in order.lines if line.product.kind.is_money]
    taxed = payment.amount - sum(line.amount for line in untaxed)
    credited = refund.amount + sum(each.amount for each in earlier)
    credited = min(taxed, credited - sum(line.refunded for line in untaxed))
    share = Fraction((payment.tax or 0) * credited, taxed or 1)
    so_far = sum(each.tax or 0 for each in earlier)
    return max(0, round_half_up(share, smallest_amount(order.currency)) - so_far)


def _lines(order: LockedOrder, shop: Catalogue) -> list[tuple[str, int]]:
    """A bundle is shown as its parts, which have its price."""
    lines = [
        (line.title(shop), 0 if line.by_credit else line.list_amount)
        for line in order.lines_by_family
        if not (line.product.kind.is_priced_by_parts or line.is_included)
    ]
    discount = f"Discount, with the code {order.code}" if order.code else "Discount"
    return [*lines, (discount, -order.discount)] if order.discount else lines


@cache
def _counting(_for_sqlite: bool) -> sa.Executable:
    first = upsert(Series.__table__).values(prefix=sa.bindparam("prefix"), last=1)
    again = first.on_conflict_do_update(index_elements=["prefix"], set_={"last": Series.last + 1})
    return again.returning(Series.last)


def _add(
    order: LockedOrder, letter: str, amount: int, tax: int | None, refund: Refund | None
) -> None:
    shop, prefix = catalogue.current(), letter if order.live else f"TEST-{letter}"
    last = db.session.connection().scalar(_counting(on_sqlite()), {"prefix": prefix})
    insert(
        Receipt,
        number=f"{prefix}-{last:06}",
        order=order,
        refund=refund,
        seller=shop.seller or shop.name,
        lines=[] if refund else _lines(order, shop),
        amount=amount,
        tax=tax,
        issued_at=clock.now(),
    )
