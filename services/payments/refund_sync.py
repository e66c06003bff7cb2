"""Keep our refunds and disputes in step with Stripe's."""

from collections.abc import Sequence

from gateways import clock
from models import Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.states import RefundState, advance
from rules.actors import WORKER, Actor
from rules.errors import UpstreamRefused
from rules.stripe_facts import DisputeFact, Intent, RefundFact
from services import jobs
from services.context import stripe
from services.locks import LockedOrder, lock
from services.orders import attempts, orders
from services.payments import disputes, ledger, matching, refunds, refusals


def has_work(payment: Payment, intent: Intent) -> bool:
    """Whether `reconcile` has anything to read or do."""
    return intent.succeeded and bool(
        intent.refunded or intent.disputed or payment.refunds or not payment.kept
    )


def reconcile(payment: Payment, intent: Intent, actor: Actor) -> None:
    """Read a captured payment's refunds and disputes, and refund it if it was refused."""
    # A refund that fails leaves no trace on the charge, so our own rows are a reason to ask too.
    found = stripe().refunds(intent.id) if intent.refunded or payment.refunds else []
    if intent.disputed:
        _read_disputes(payment, found, actor)
    else:
        with lock(payment.order) as order:
            _apply(order, payment, found, actor)


def send(refund_id: int) -> None:
    """The refund job. Raises UpstreamError to be run again."""
    refund = db.session.get_one(Refund, refund_id)
    payment = refund.payment
    assert payment.intent_id
    assert refund.public_id
    # An idempotency key lasts only a day, and we change ours after an error. So it is this list
    # that keeps a refund from being sent twice.
    found = stripe().refunds(payment.intent_id)
    with lock(payment.order) as order:
        _apply(order, payment, found, WORKER, about_to_send=refund)
    if refund.state is not RefundState.REQUESTED:
        return
    before = disputes.as_recorded(payment)
    try:
        made = stripe().refund(
            payment.intent_id, refund.amount, refund.public_id, refund.server_errors
        )
    except UpstreamRefused as error:
        is_final = error.status == 400 and error.code != "charge_already_refunded"
        if is_final:  # but a dispute that we had not heard of may be the cause
            _read_disputes(payment, [], WORKER)
        with lock(payment.order) as order:
            if is_final and disputes.as_recorded(payment) == before:
                _move(order, refund, RefundState.FAILED, error.code or "refused by Stripe", WORKER)
                _apply(order, payment, [], WORKER)
                return
            if not error.busy:
                refund.server_errors += 1
        raise
    with lock(payment.order) as order:
        _apply(order, payment, [made], WORKER)


def _read_disputes(payment: Payment, refunds_found: Sequence[RefundFact], actor: Actor) -> None:
    assert payment.intent_id
    while True:
        before = disputes.as_recorded(payment)
        found = stripe().disputes(payment.intent_id)
        with lock(payment.order) as order:
            # If they changed while we asked, another reader may have newer facts, so ask again.
            if disputes.as_recorded(payment) == before:
                _apply(order, payment, refunds_found, actor, found)
                return


def _apply(
    locked: LockedOrder,
    payment: Payment,
    found: Sequence[RefundFact],
    actor: Actor,
    disputes_found: Sequence[DisputeFact] = (),
    about_to_send: Refund | None = None,
) -> None:
    """Record what Stripe reports, and bring our refunds, the lines and the ledger into line.

    Only `send` passes `about_to_send`. Nobody else may change a queued refund, since a job may be
    sending it.
    """
    order = orders.lock_dates_and_balances(locked)
    known, gone_before = list(payment.refunds), payment.gone
    for fact in found:
        _record_refund(order, payment, fact, actor)
    made_at_stripe = [refund for refund in payment.refunds if refund not in known]
    changed = disputes.record(order, payment, disputes_found, actor)
    newly_sent = sum(each.amount for each in made_at_stripe) + sum(each.loss for each in changed)
    _reduce_debts(order, payment, known, newly_sent)
    _reduce_debts(order, payment, made_at_stripe, 0)
    if made_at_stripe and payment.gone > max(payment.amount, gone_before):
        payment.overpaid = payment.gone - payment.amount
    if about_to_send and about_to_send.state is RefundState.REQUESTED:
        refunds.reduce_by(order, about_to_send, refunds.surplus_of(payment))
        if payment.frozen_by_dispute:
            refunds.request_again(order, about_to_send, actor)
    if not payment.frozen_by_dispute:
        for refund in payment.refunds:
            refunds.release(order, refund, actor)
    if not payment.kept:
        refusals.send_back(order, payment, actor)
    elif order.paid_at:
        matching.match(order, actor)
    ledger.catch_up(order)
    for dispute in changed:
        disputes.tell_staff(order, dispute)


def _record_refund(order: LockedOrder, payment: Payment, fact: RefundFact, actor: Actor) -> None:
    known = next((refund for refund in payment.refunds if _is_same(refund, fact)), None)
    refund = known or Refund(payment=payment, state=RefundState.REQUESTED, created_at=clock.now())
    refund.stripe_id, refund.amount = fact.id, fact.amount
    db.session.add(refund)
    _move(order, refund, RefundState(fact.outcome), fact.failure, actor)


def _is_same(refund: Refund, fact: RefundFact) -> bool:
    is_ours = bool(fact.our_id) and refund.public_id == fact.our_id and not refund.stripe_id
    return refund.stripe_id == fact.id or (is_ours and refund.state is RefundState.REQUESTED)


def _reduce_debts(
    order: LockedOrder, payment: Payment, among: Sequence[Refund], newly_sent: int
) -> None:
    """Reduce the refunds that the shop still owes by money that has gone back another way.

    `newly_sent` is what has just gone back at Stripe without us, or was meant to.
    """
    for refund in among:
        if not (refund.is_for_staff or refund.state is RefundState.WAIVED):
            continue
        covered = refunds.surplus_of(payment)
        # A refund that failed in Stripe's dashboard counts in that surplus itself until it is
        # matched, so it must not cancel itself out.
        if not refund.public_id:
            covered = min(covered, max(newly_sent, payment.promised - payment.amount))
        newly_sent -= refunds.reduce_by(order, refund, covered)


def _move(
    order: LockedOrder, refund: Refund, state: RefundState, failure: str | None, actor: Actor
) -> None:
    was_sent = refund.is_sent
    if state is refund.state or not advance(refund, state, failure=failure):
        return
    refunds.record(order, refund, actor)
    if state is RefundState.FAILED:
        jobs.enqueue(JobKind.MAIL_REFUND_FAILED, refund.id, order)
    elif refund.payment.kept and not was_sent:
        jobs.enqueue(JobKind.MAIL_REFUND, refund.id, order)
    if state is RefundState.PENDING and refund.payment.attempt:
        attempts.look_within(order, refund.payment.attempt, attempts.FIRST_GAP)
