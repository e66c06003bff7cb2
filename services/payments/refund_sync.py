"""Keep our refunds and disputes in step with Stripe's."""

from collections.abc import Sequence

from gateways import clock
from models import Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.orders import TimelineKind
from models.states import OrderState, RefundState, advance
from rules.actors import WORKER, Actor
from rules.errors import UpstreamRefused
from rules.money import show
from rules.stripe_facts import DisputeFact, Intent, RefundFact
from services import jobs, timeline
from services.context import stripe
from services.grants import credits
from services.orders import attempts, orders
from services.payments import disputes, receipts, refunds, refusals


def reconcile(payment: Payment, intent: Intent, actor: Actor) -> None:
    """Bring a captured payment up to date, and start its refund if the verdict was to return it."""
    # A refund that fails leaves no trace on the charge, so our own rows are a reason to ask too.
    found = stripe().refunds(intent.id) if intent.refunded or payment.refunds else []
    if intent.disputed:
        _read_disputes(payment, found, actor)
    elif found or not payment.kept:
        with orders.locked(payment.order):
            _take_in(payment, found, actor)


def send(refund_id: int) -> None:
    """The refund job. Raises UpstreamError to be run again."""
    refund = db.session.get_one(Refund, refund_id)
    payment, actor = refund.payment, WORKER
    assert payment.intent_id
    assert refund.public_id
    # Keys last a day at Stripe, and we change ours after errors, so this list stops a double.
    found = stripe().refunds(payment.intent_id)
    with orders.locked(payment.order):
        _take_in(payment, found, actor)
        _shrink_to_fit(refund)
        # In a new row, since Stripe may have stored a refusal under this one's key.
        if payment.frozen_by_dispute and _is_unsent(refund):
            advance(refund, RefundState.UNNEEDED)
            refunds.request(payment, refund.amount, actor)
    if refund.state is not RefundState.REQUESTED:
        return
    before = disputes.as_recorded(payment)
    try:
        made = stripe().refund(
            payment.intent_id, refund.amount, refund.public_id, refund.server_errors
        )
    except UpstreamRefused as error:
        is_final = error.status == 400 and error.code != "charge_already_refunded"
        if is_final:  # unless its cause is a dispute that we had not heard of
            _read_disputes(payment, [], actor)
        with orders.locked(payment.order):
            if is_final and disputes.as_recorded(payment) == before:
                _move(refund, RefundState.FAILED, error.code or "refused by Stripe", actor)
                return
            refund.server_errors += not error.busy
        raise
    with orders.locked(payment.order):
        _take_in(payment, [made], actor)


def _read_disputes(payment: Payment, refunds_found: Sequence[RefundFact], actor: Actor) -> None:
    assert payment.intent_id
    while True:
        before = disputes.as_recorded(payment)
        found = stripe().disputes(payment.intent_id)
        with orders.locked(payment.order):
            # Otherwise another reader has come between, and its news may be newer than ours.
            if disputes.as_recorded(payment) == before:
                _take_in(payment, refunds_found, actor, found)
                return


def _is_unsent(refund: Refund) -> bool:
    return refund.state is RefundState.REQUESTED or refund.is_withheld


def _unsent(payment: Payment, other_than: Refund) -> int:
    return sum(row.amount for row in payment.refunds if row is not other_than and _is_unsent(row))


def _shrink_to_fit(refund: Refund) -> None:
    """Money that has gone back another way since this row was written counts towards it."""
    if not _is_unsent(refund):
        return
    payment = refund.payment
    covered = max(refunds.assign(payment, refund.amount), payment.spoken_for - payment.amount)
    if covered >= refund.amount:
        advance(refund, RefundState.UNNEEDED)
    else:
        refund.amount -= covered


def _take_in(
    payment: Payment,
    found: Sequence[RefundFact],
    actor: Actor,
    disputes_found: Sequence[DisputeFact] = (),
) -> None:
    order = payment.order
    orders.lock_belongings(order)
    for fact in found:
        refund = _row_for(payment, fact)
        refund.stripe_id, refund.amount = fact.id, fact.amount
        _move(refund, RefundState(fact.outcome), fact.failure, actor)
    changed = disputes.take_in(payment, disputes_found, actor)
    for refund in [refund for refund in payment.refunds if refund.is_withheld]:
        _shrink_to_fit(refund)
        if not payment.frozen_by_dispute:
            refunds.release(refund, actor)
    if not payment.kept:
        refusals.send_back(payment, actor)
    elif order.paid_at and _is_all_gone(payment):
        credits.revoke_all(order)
        credits.restore([line for line in order.lines if line.is_valid])
        refunds.void(order, order.lines, actor)
    for dispute in changed:
        disputes.tell_staff(dispute)


def _is_all_gone(payment: Payment) -> bool:
    went_elsewhere = (
        payment.lost > 0
        or any(refund.unassigned for refund in payment.refunds)
        or payment.order.state is OrderState.REFUNDED
    )
    sent = sum(refund.amount for refund in payment.refunds if refund.stands and refund.stripe_id)
    return went_elsewhere and sent + payment.lost >= payment.amount


def _row_for(payment: Payment, fact: RefundFact) -> Refund:
    for refund in payment.refunds:
        is_ours = fact.our_id and refund.public_id == fact.our_id and not refund.stripe_id
        if refund.stripe_id == fact.id or (is_ours and refund.state is RefundState.REQUESTED):
            return refund
    refund = Refund(payment=payment, state=RefundState.REQUESTED, amount=fact.amount)
    refund.created_at = clock.now()
    is_of_a_sale = payment.kept and payment.order.state is OrderState.PAID
    left = refunds.after_repaying_failures(payment, fact.amount) if fact.outcome != "failed" else 0
    refund.unassigned = left if is_of_a_sale else 0
    db.session.add(refund)
    db.session.flush()
    if payment.kept and not is_of_a_sale:
        credits.take_back(payment.order, left - _unsent(payment, refund))
    return refund


def _move(refund: Refund, state: RefundState, failure: str | None, actor: Actor) -> None:
    if not advance(refund, state, failure=failure):
        return
    payment = refund.payment
    amount = show(refund.amount, payment.currency)
    where = "" if refund.public_id else " in Stripe's dashboard"
    timeline.record(payment.order, TimelineKind.REFUND, actor, f"{amount} {state}{where}")
    if state is RefundState.FAILED:
        refund.unassigned = 0
        jobs.enqueue(JobKind.MAIL_REFUND_FAILED, refund.id, payment.order)
    elif payment.kept:
        receipts.issue_credit_note(refund)
        jobs.enqueue(JobKind.MAIL_REFUND, refund.id, payment.order)
    if state is RefundState.PENDING and payment.attempt:
        attempts.look_within(payment.attempt, attempts.FIRST_GAP)
