"""Create refunds, and move them on. `refund_sync` sends them to Stripe."""

from collections.abc import Sequence
from functools import partial

from gateways import clock
from models import Payment, Refund
from models.database import db, id_of
from models.jobs import JobKind
from models.states import RefundState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.codes import random_code
from rules.money import show
from services import jobs, timeline
from services.grants import balances
from services.locks import LockedOrder


def request(
    order: LockedOrder,
    payment: Payment,
    amount: int,
    actor: Actor,
    *,
    line_ids: Sequence[int] = (),
    quiet: bool = False,
) -> None:
    """Start a refund of this payment.

    Gift money goes back at once, and money taken by hand waits for staff. A job sends the rest to
    Stripe, once no dispute blocks it. `quiet` means that another email tells the buyer.
    """
    add = partial(_add, order, payment, amount, actor=actor, line_ids=list(line_ids), quiet=quiet)
    if payment.is_gift_card:
        # If the card is void, only staff know whether its holder should have the money.
        is_open = balances.can_take_money_back(order)
        row = add(RefundState.SUCCEEDED if is_open else RefundState.IN_QUESTION)
        if is_open:
            balances.restore_money(order, amount)
        jobs.enqueue(JobKind.MAIL_REFUND, id_of(row), order)
    elif not payment.intent_id:
        row = add(RefundState.OWED, by_hand=True)
        jobs.enqueue(JobKind.MAIL_REFUND, id_of(row), order)
    elif not payment.frozen_by_dispute:
        row = add(RefundState.REQUESTED)
        jobs.enqueue(JobKind.REFUND, id_of(row), order)
    else:
        row = add(RefundState.WITHHELD)
        if payment.kept and not quiet:
            jobs.enqueue(JobKind.MAIL_REFUND_WITHHELD, id_of(row), order)


def put_to_staff(order: LockedOrder, payment: Payment, amount: int, actor: Actor) -> None:
    """Add a refund that staff must either make or waive."""
    _add(order, payment, amount, RefundState.IN_QUESTION, actor)


def release(order: LockedOrder, row: Refund, actor: Actor) -> None:
    """Send a refund that was withheld, and tell the buyer."""
    if row.state is RefundState.WITHHELD and advance(row, RefundState.REQUESTED, quiet=False):
        record(order, row, actor)
        jobs.enqueue(JobKind.REFUND, row.id, order)


def request_again(order: LockedOrder, row: Refund, actor: Actor) -> None:
    """Replace it by a new refund, since Stripe may replay a refusal for this one's key."""
    if advance(row, RefundState.UNNEEDED):
        request(order, row.payment, row.amount, actor, line_ids=row.line_ids)


def pay_by_hand(order: LockedOrder, row: Refund, actor: Actor) -> None:
    """Record that staff have paid the buyer this refund themselves."""
    if row.by_hand and advance(row, RefundState.SUCCEEDED):
        record(order, row, actor)
    elif advance(row, RefundState.UNNEEDED):
        _add(
            order,
            row.payment,
            row.amount,
            RefundState.SUCCEEDED,
            actor,
            by_hand=True,
            line_ids=row.line_ids,
        )


def reduce_by(order: LockedOrder, row: Refund, covered: int) -> int:
    """Reduce an unsent refund by money that has gone back another way. Returns by how much."""
    covered = min(max(covered, 0), row.amount)
    if not covered:
        return 0
    if covered == row.amount:
        advance(row, RefundState.UNNEEDED)
    elif row.state is RefundState.FAILED:  # its amount must stay as Stripe has it
        advance(row, RefundState.UNNEEDED)
        rest = _new(row.payment, row.amount - covered, RefundState.FAILED, failure=row.failure)
        rest.line_ids = row.line_ids
        if not row.public_id:  # it was made in Stripe's dashboard, so the rest counts as that too
            rest.public_id = None
    else:
        row.amount -= covered
    return covered


def surplus_of(payment: Payment) -> int:
    """How much more is going back than is due."""
    beyond_all = payment.promised - payment.amount
    return max(beyond_all, payment.order.surplus) if payment.kept else beyond_all


def record(order: LockedOrder, row: Refund, actor: Actor) -> None:
    amount = show(row.amount, row.payment.currency)
    card = " to a gift card" if row.is_to_gift_card else ""
    detail = f"{amount}{card} {row.state}"
    if row.by_hand:
        detail += " by hand"
    elif not row.public_id:
        detail += " in Stripe's dashboard"
    timeline.record(order, TimelineKind.REFUND, actor, detail)


def _add(
    order: LockedOrder,
    payment: Payment,
    amount: int,
    state: RefundState,
    actor: Actor,
    **more: object,
) -> Refund:
    row = _new(payment, amount, state, **more)
    record(order, row, actor)
    return row


def _new(payment: Payment, amount: int, state: RefundState, **more: object) -> Refund:
    row = Refund(payment=payment, amount=amount, state=state, **more)
    row.public_id, row.created_at = random_code(16), clock.now()
    db.session.add(row)
    return row
