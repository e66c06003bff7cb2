"""Numbered receipts and credit notes. Every function needs a locked order."""

from fractions import Fraction

from gateways import clock
from models import Order, Receipt, Refund, Series
from models.database import db, upsert
from rules.money import round_half_up, smallest_amount
from services.catalogue import catalogue


def issue(order: Order) -> None:
    payment = order.kept_payment
    _add(order, "R", order.total, payment.tax if payment else None, None)


def issue_credit_note(refund: Refund) -> None:
    payment = refund.payment
    order = payment.order
    if not order.receipts or any(each.refund is refund for each in order.receipts):
        return
    tax = None
    if payment.tax is not None:
        # Of the running total, so that the notes for a whole order add up to its tax exactly.
        earlier = [each for each in order.receipts if each.refund and each.stands]
        credited = refund.amount + sum(each.amount for each in earlier)
        share = round_half_up(
            Fraction(payment.tax * credited, payment.amount), smallest_amount(order.currency)
        )
        tax = share - sum(each.tax or 0 for each in earlier)
    _add(order, "C", refund.amount, tax, refund)


def _add(order: Order, letter: str, amount: int, tax: int | None, refund: Refund | None) -> None:
    shop, prefix = catalogue.current(), letter if order.live else f"TEST-{letter}"
    counted = upsert(Series).values(prefix=prefix, last=1)
    counted = counted.on_conflict_do_update(
        index_elements=["prefix"], set_={"last": Series.last + 1}
    )
    number = f"{prefix}-{db.session.scalars(counted.returning(Series.last)).one():06}"
    receipt = Receipt(number=number, order=order, refund=refund, amount=amount, tax=tax)
    receipt.seller, receipt.issued_at = shop.seller or shop.name, clock.now()
    receipt.lines = [] if refund else [(line.title, line.amount) for line in order.lines]
    db.session.add(receipt)
