"""Refund a paid order, or part of one, at the price that was really paid."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction

from gateways import clock
from models import Dispute, Line, Order, Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.orders import TimelineKind
from models.states import OrderState, RefundState, advance
from rules.actors import Actor
from rules.codes import random_code
from rules.errors import Invalid, OrderClosed, QuoteChanged
from rules.money import round_half_up, show, smallest_amount
from services import jobs, timeline
from services.grants import credits, seats
from services.orders import app_events, orders
from services.payments import receipts


def refund(
    order: Order,
    line_ids: Collection[int] | None,
    actor: Actor,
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
        require_no_open_dispute(payment)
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
        end_lines(payment, lines, actor, as_credit=as_credit)


def require_no_open_dispute(payment: Payment) -> None:
    if payment.awaits_dispute:
        raise Invalid("Stripe allows no refund while a payment is disputed.")


def end_lines(
    payment: Payment, lines: Sequence[Line], actor: Actor, *, as_credit: bool, quiet: bool = False
) -> None:
    """Needs a locked order, with its belongings. A seat paid for by a credit gives that back."""
    order, money = payment.order, 0
    exchanged = can_become_credit(order, lines) if as_credit else []
    for line in lines:
        if line in exchanged:
            line.credited = line.amount
            credits.issue_for_seat(line)
            timeline.record(order, TimelineKind.CREDITED, actor, line.title)
        else:
            money += (due := worth(line))
            line.refunded += due
            line.credited = line.amount - line.refunded  # the part of a pack that was used
            credits.revoke_unused(line)
        if (line.by_credit or (line.wallet and line.seats)) and not quiet:
            jobs.enqueue(JobKind.MAIL_CREDIT, line.id, order)
    credits.restore(lines)
    send_back(payment, money, actor, quiet=quiet)
    void(order, lines, actor)


def can_become_credit(order: Order, lines: Sequence[Line]) -> list[Line]:
    """Money that has gone back by way of Stripe stands for the first, which earn no credit too."""
    gone = _unassigned(order.kept_payment) if order.kept_payment else 0
    found = []
    for line in lines:
        if gone <= 0 and credits.can_replace(line):
            found.append(line)
        gone -= worth(line)
    return found


def send_back(payment: Payment, money: int, actor: Actor, *, quiet: bool) -> None:
    """Needs a locked order. Money that has gone back by way of Stripe counts towards it."""
    if amount := min(money - assign(payment, money), payment.refundable):
        request(payment, amount, actor, quiet=quiet)


def worth(line: Line) -> int:
    """What is left of what was paid for it. Of a pack, that is the share not yet used."""
    if line.wallet and not line.seats:
        share = Fraction(line.amount * len(line.wallet.unused), len(line.wallet.credits))
        return round_half_up(share, smallest_amount(line.order.currency))
    return line.amount - line.refunded


def amount_due(payment: Payment, lines: Sequence[Line]) -> int:
    return left_to_send(payment, sum(map(worth, lines)))


def left_to_send(payment: Payment, money: int) -> int:
    return min(max(0, money - _unassigned(payment)), payment.refundable)


def request(payment: Payment, amount: int, actor: Actor, *, quiet: bool = False) -> None:
    """Needs a locked order. A job takes it to Stripe, once no dispute stands in its way."""
    state = RefundState.WITHHELD if payment.frozen_by_dispute else RefundState.REQUESTED
    row = Refund(payment=payment, amount=amount, state=state, quiet=quiet)
    row.public_id, row.created_at = random_code(16), clock.now()
    db.session.add(row)
    db.session.flush()
    _record(row, actor)
    if not payment.intent_id:  # cash, which staff hand back themselves
        advance(row, RefundState.SUCCEEDED)
        receipts.issue_credit_note(row)
        jobs.enqueue(JobKind.MAIL_REFUND, row.id, payment.order)
    elif state is RefundState.REQUESTED:
        jobs.enqueue(JobKind.REFUND, row.id, payment.order)
    elif payment.kept and not quiet:
        jobs.enqueue(JobKind.MAIL_REFUND_WITHHELD, row.id, payment.order)


def release(row: Refund, actor: Actor) -> None:
    """Needs a locked order. Send a refund that was withheld, and tell the buyer."""
    if advance(row, RefundState.REQUESTED, quiet=False):
        _record(row, actor)
        jobs.enqueue(JobKind.REFUND, row.id, row.payment.order)


def _record(row: Refund, actor: Actor) -> None:
    amount = show(row.amount, row.payment.currency)
    timeline.record(row.payment.order, TimelineKind.REFUND, actor, f"{amount} {row.state}")


def void(order: Order, lines: Sequence[Line], actor: Actor) -> None:
    """Needs a locked order. Passes stop working, seats go back, and access ends."""
    ending = [line for line in lines if line.is_valid]
    seats.release(seat for line in ending for seat in line.seats)
    for line in ending:
        line.voided_at = clock.now()
        timeline.record(
            order, TimelineKind.VOIDED, actor, f"{line.title} {line.pass_code or ''}".strip()
        )
    if not any(line.is_valid for line in order.lines) and advance(order, OrderState.REFUNDED):
        for payment in order.payments:
            assign(payment, payment.amount)
    if ending:
        app_events.announce("order.refunded", order)


def assign(payment: Payment, worth: int) -> int:
    """Needs a locked order.

    Match up to `worth` of dashboard refunds and lost disputes, and return how much that was.
    """
    matched = 0
    for row in _made_at_stripe(payment):
        share = min(row.unassigned, worth - matched)
        row.unassigned -= share
        matched += share
    return matched


def after_repaying_failures(payment: Payment, amount: int) -> int:
    """Needs a locked order.

    Money that goes back by way of Stripe first stands for any refund of ours that had failed.
    """
    for row in payment.refunds:
        if row.is_owed and row.amount <= amount:
            row.mended_at = clock.now()
            amount -= row.amount
    return amount


def _unassigned(payment: Payment) -> int:
    return sum(row.unassigned for row in _made_at_stripe(payment))


def _made_at_stripe(payment: Payment) -> list[Refund | Dispute]:
    """What can take money back without saying which seats or products it is for."""
    return [*payment.refunds, *payment.disputes]
