"""Refund a paid order, or part of one, at the price that was really paid."""

from collections.abc import Collection, Sequence

from gateways import clock
from models import Line, Order, Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.orders import Happening
from models.states import OrderState, RefundState, advance
from rules.errors import Invalid, OrderClosed, QuoteChanged
from rules.money import show
from rules.text import random_code
from services import app_events, jobs, orders, receipts, seats, timeline


def refund(
    order: Order, line_ids: Collection[int] | None, who: str, *, expected: int | None = None
) -> None:
    """Refund these lines, or with None all that is left. Lines refunded before are passed over."""
    with orders.locked(order):
        if order.state is OrderState.REFUNDED:
            return
        payment = order.kept_payment
        if order.state is not OrderState.PAID or not payment:
            raise OrderClosed("Only a paid order can be refunded.")
        if payment.frozen_by_dispute:
            raise Invalid("Stripe allows no refund while a payment is disputed.")
        lines = [line for line in order.lines if line_ids is None or line.id in line_ids]
        lines = [line for line in lines if line.is_valid]
        amount = amount_due(payment, lines)
        if expected not in (None, amount):
            raise QuoteChanged("The amount has changed since this preview. Please check it again.")
        assign(payment, sum(line.amount for line in lines))
        if amount:
            request(payment, amount, who)
        void(order, lines, who)


def amount_due(payment: Payment, lines: Sequence[Line]) -> int:
    """What a refund of these lines sends. Money sent from Stripe's dashboard counts towards it."""
    already_sent = sum(refund.unassigned for refund in payment.refunds)
    return min(max(0, sum(line.amount for line in lines) - already_sent), payment.refundable)


def request(payment: Payment, amount: int, who: str) -> None:
    """Needs a locked order. A job takes it to Stripe."""
    row = Refund(payment=payment, amount=amount, state=RefundState.REQUESTED)
    row.public_id, row.created_at = random_code(16), clock.now()
    db.session.add(row)
    db.session.flush()
    if payment.intent_id:
        jobs.enqueue(JobKind.REFUND, row.id, payment.order)
    else:  # cash, which staff hand back themselves
        advance(row, RefundState.SUCCEEDED)
        receipts.issue_credit_note(row)
        jobs.enqueue(JobKind.MAIL_REFUND, row.id, payment.order)
    timeline.record(
        payment.order, Happening.REFUND, who, f"{show(amount, payment.currency)} requested"
    )


def void(order: Order, lines: Sequence[Line], who: str) -> None:
    """Needs a locked order. Passes stop working, seats go back, and access ends."""
    ending = [line for line in lines if line.is_valid]
    seats.release(seat for line in ending for seat in line.seats)
    for line in ending:
        line.voided_at = clock.now()
        timeline.record(
            order, Happening.VOIDED, who, f"{line.title} {line.pass_code or ''}".strip()
        )
    if not any(line.is_valid for line in order.lines) and advance(order, OrderState.REFUNDED):
        for payment in order.payments:
            assign(payment, payment.amount)
    if ending:
        app_events.announce("order.refunded", order)


def assign(payment: Payment, worth: int) -> int:
    """Needs a locked order.

    Match up to `worth` of dashboard refunds, and return how much that was.
    """
    matched = 0
    for row in payment.refunds:
        share = min(row.unassigned, worth - matched)
        row.unassigned -= share
        matched += share
    return matched
