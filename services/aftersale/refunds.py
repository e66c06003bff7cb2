"""Refund a paid order, or part of one, at the price that was really paid."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction

from gateways import clock
from models import Line, Order, Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.orders import Happening
from models.states import OrderState, RefundState, advance
from rules.errors import Invalid, OrderClosed, QuoteChanged
from rules.money import round_half_up, show, smallest_amount
from rules.text import random_code
from services import jobs, timeline
from services.aftersale import app_events, receipts
from services.sale import credits, orders, seats


def refund(
    order: Order,
    line_ids: Collection[int] | None,
    who: str,
    *,
    expected: int | None = None,
    as_credit: bool = False,
    provided: Callable[[], None] = lambda: None,
) -> None:
    """Refund these lines, or with None all that is left. Lines refunded before are passed over.

    `provided` runs under the order's lock, and may raise to refuse.
    """
    with orders.locked(order):
        provided()
        if order.state is OrderState.REFUNDED:
            return
        payment = order.kept_payment
        if order.state is not OrderState.PAID or not payment:
            raise OrderClosed("Only a paid order can be refunded.")
        if payment.frozen_by_dispute:
            raise Invalid("Stripe allows no refund while a payment is disputed.")
        orders.lock_belongings(order)
        lines = [
            line
            for line in order.lines
            if line.is_valid and (line_ids is None or line.id in line_ids)
        ]
        if any(map(credits.is_in_a_checkout, lines)):
            raise Invalid(
                "Some of this pack's credits are in a checkout. Refund it when that has ended."
            )
        if expected not in (None, amount_due(payment, lines)):
            raise QuoteChanged("The amount has changed since this preview. Please check it again.")
        give_back(payment, lines, who, as_credit=as_credit)


def give_back(
    payment: Payment, lines: Sequence[Line], who: str, *, as_credit: bool, quiet: bool = False
) -> None:
    """Needs a locked order, with its belongings. A seat paid for by a credit gives that back."""
    order, money = payment.order, 0
    for line in lines:
        if as_credit and credits.can_replace(line):
            line.credited = line.amount
            credits.issue_for_seat(line)
            timeline.record(order, Happening.CREDITED, who, line.title)
        else:
            money += (due := worth(line))
            line.refunded += due
            line.credited = line.amount - line.refunded  # the part of a pack that was used
            credits.revoke_unused(line)
        if (line.by_credit or (line.wallet and line.seats)) and not quiet:
            jobs.enqueue(JobKind.MAIL_CREDIT, line.id, order)
    credits.give_back(lines)
    send_back(payment, money, who, quiet=quiet)
    void(order, lines, who)


def send_back(payment: Payment, money: int, who: str, *, quiet: bool) -> None:
    """Needs a locked order. Money sent from Stripe's dashboard counts towards it."""
    if amount := min(money - assign(payment, money), payment.refundable):
        request(payment, amount, who, quiet=quiet)


def worth(line: Line) -> int:
    """What is left of what was paid for it. Of a pack, that is the share not yet used."""
    if line.wallet and not line.seats:
        share = Fraction(line.amount * len(line.wallet.unused), len(line.wallet.credits))
        return round_half_up(share, smallest_amount(line.order.currency))
    return line.amount - line.refunded


def amount_due(payment: Payment, lines: Sequence[Line]) -> int:
    already_sent = sum(refund.unassigned for refund in payment.refunds)
    return min(max(0, sum(map(worth, lines)) - already_sent), payment.refundable)


def request(payment: Payment, amount: int, who: str, *, quiet: bool = False) -> None:
    """Needs a locked order. A job takes it to Stripe."""
    row = Refund(payment=payment, amount=amount, state=RefundState.REQUESTED, quiet=quiet)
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
