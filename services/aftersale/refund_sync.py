"""Keep our refunds and disputes in step with Stripe's."""

from collections.abc import Iterable

from gateways import clock
from models import Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.orders import Happening
from models.payments import Dispute
from models.states import OrderState, RefundState, advance
from rules.errors import UpstreamRefused
from rules.money import show
from rules.stripe_facts import Intent, RefundFact
from services import jobs, timeline
from services.aftersale import receipts, refunds
from services.context import stripe
from services.sale import attempts, credits, orders, returns


def reconcile(payment: Payment, intent: Intent, who: str) -> None:
    """Bring a captured payment up to date, and start its refund if the verdict was to return it."""
    # A refund that fails leaves no trace on the charge, so our own rows are a reason to ask too.
    found = stripe().refunds(intent.id) if intent.refunded or payment.refunds else []
    dispute = stripe().dispute(intent.id) if intent.disputed or payment.dispute else None
    if found or dispute or not payment.kept:
        with orders.locked(payment.order):
            if dispute:
                _take_in_dispute(payment, Dispute(dispute), who)
            _take_in(payment, found, who)


def send(refund_id: int) -> None:
    """The refund job. Raises UpstreamError to be run again."""
    refund = db.session.get_one(Refund, refund_id)
    payment, who = refund.payment, timeline.WORKER
    assert payment.intent_id
    assert refund.public_id
    # Keys last a day at Stripe, and we change ours after errors, so this list stops a double.
    found = stripe().refunds(payment.intent_id)
    with orders.locked(payment.order):
        _take_in(payment, found, who)
        _shrink_to_fit(refund)
    if refund.state is not RefundState.REQUESTED:
        return
    try:
        made = stripe().refund(
            payment.intent_id, refund.amount, refund.public_id, refund.server_errors
        )
    except UpstreamRefused as error:
        with orders.locked(payment.order):
            if error.status == 400 and error.code != "charge_already_refunded":
                _move(refund, RefundState.FAILED, error.code or "refused by Stripe", who)
                return
            refund.server_errors += not error.busy
        raise
    with orders.locked(payment.order):
        _take_in(payment, [made], who)


def _shrink_to_fit(refund: Refund) -> None:
    """Money sent from Stripe's dashboard since this row was written counts towards it."""
    if refund.state is not RefundState.REQUESTED:
        return
    payment = refund.payment
    covered = max(refunds.assign(payment, refund.amount), payment.refunded - payment.amount)
    if covered >= refund.amount:
        advance(refund, RefundState.UNNEEDED)
    else:
        refund.amount -= covered


def _take_in(payment: Payment, found: Iterable[RefundFact], who: str) -> None:
    order = payment.order
    orders.lock_belongings(order)
    for fact in found:
        refund = _row_for(payment, fact)
        refund.stripe_id, refund.amount = fact.id, fact.amount
        _move(refund, RefundState(fact.outcome), fact.failure, who)
    if not payment.kept:
        returns.send_back(payment, who)
    elif order.paid_at and _is_all_gone(payment):
        credits.revoke_all(order)
        credits.give_back([line for line in order.lines if line.is_valid])
        refunds.void(order, order.lines, who)


def _is_all_gone(payment: Payment) -> bool:
    refunded_elsewhere = (
        any(refund.unassigned for refund in payment.refunds)
        or payment.order.state is OrderState.REFUNDED
    )
    sent = sum(refund.amount for refund in payment.refunds if refund.stands and refund.stripe_id)
    return payment.dispute is Dispute.LOST or (refunded_elsewhere and sent >= payment.amount)


def _row_for(payment: Payment, fact: RefundFact) -> Refund:
    for refund in payment.refunds:
        is_ours = fact.our_id and refund.public_id == fact.our_id and not refund.stripe_id
        if refund.stripe_id == fact.id or (is_ours and refund.state is RefundState.REQUESTED):
            return refund
    refund = Refund(payment=payment, state=RefundState.REQUESTED, amount=fact.amount)
    refund.created_at = clock.now()
    is_of_a_sale = payment.kept and payment.order.state is OrderState.PAID
    left = _after_repaying_failures(payment, fact.amount) if fact.outcome != "failed" else 0
    refund.unassigned = left if is_of_a_sale else 0
    db.session.add(refund)
    db.session.flush()
    return refund


def _after_repaying_failures(payment: Payment, amount: int) -> int:
    """Staff may repay a failed refund of ours in Stripe's dashboard. That money is spoken for."""
    for refund in payment.refunds:
        if refund.is_owed and refund.amount <= amount:
            refund.mended_at = clock.now()
            amount -= refund.amount
    return amount


def _move(refund: Refund, state: RefundState, failure: str | None, who: str) -> None:
    if not advance(refund, state, failure=failure):
        return
    payment = refund.payment
    amount = show(refund.amount, payment.currency)
    where = "" if refund.public_id else " in Stripe's dashboard"
    timeline.record(payment.order, Happening.REFUND, who, f"{amount} {state}{where}")
    if state is RefundState.FAILED:
        refund.unassigned = 0
        jobs.enqueue(JobKind.MAIL_REFUND_FAILED, refund.id, payment.order)
    elif payment.kept:
        receipts.issue_credit_note(refund)
        jobs.enqueue(JobKind.MAIL_REFUND, refund.id, payment.order)
    if state is RefundState.PENDING and payment.attempt:
        attempts.look_within(payment.attempt, attempts.FIRST_GAP)


def _take_in_dispute(payment: Payment, dispute: Dispute, who: str) -> None:
    # Only forwards, so that a slow reader's older news cannot undo newer.
    stages = [None, *Dispute]
    if stages.index(dispute) > stages.index(payment.dispute):
        payment.dispute = dispute
        timeline.record(payment.order, Happening.DISPUTE, who, dispute)
