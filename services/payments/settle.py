"""Decide whether to keep a payment, and capture or release it.

The returning buyer, the webhook and the sweep may all be here at once. The first to lock the order
stores the verdict, and the others follow it.
"""

from datetime import timedelta

from gateways import clock
from models import Attempt, Payment
from models.inserts import insert
from models.jobs import JobKind
from models.orders import Channel
from models.payments import PaymentKind
from models.states import UNPAID, AttemptState, OrderState, PaymentState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.checkout_request import session_expiry
from rules.errors import UpstreamError, UpstreamRefused
from rules.language import speaking
from rules.money import show
from rules.stripe_facts import Intent, Reading
from rules.tax import StripeTax
from rules.verdict import Reason, objection
from services import jobs, timeline
from services.context import accounts, stripe
from services.grants import kinds
from services.locks import LockedOrder, lock
from services.orders import attempts, card_testing, orders
from services.payments import ledger, refund_sync, refusals
from services.payments.fulfil import fulfil

# Stripe does not say whether a 3-D Secure or UPI approval can succeed after its page has expired,
# so we keep watching for a while.
_APPROVAL_MAY_OUTLIVE_PAGE = timedelta(days=1)
_NO_LONGER_AVAILABLE = (Reason.SOLD_OUT, Reason.ALREADY_MEMBER, Reason.MEMBERSHIP_CHANGED)


@speaking(None)  # the timeline is in English
def settle(
    attempt: Attempt, actor: Actor, *, may_fulfil: bool = False, just_made: Intent | None = None
) -> Reading:
    """Bring an attempt up to date with Stripe. It is safe to repeat at any point.

    1. Read the payment from Stripe, unless it was `just_made`.
    2. Under the order's lock, store the verdict if money has been offered.
    3. Capture the money or release it, and record which.
    4. Make the sale, if `may_fulfil`. A buyer's own request leaves that to the webhook or the
       sweep.

    Raises UpstreamError if a read, capture or release is left unfinished.
    """
    reading = _without_a_page(just_made) if just_made else _read(attempt)
    intent = reading.intent
    tax = _stripe_tax(attempt, reading)
    with lock(attempt.order) as order:
        _record_reading(order, attempt, reading, tax, actor)
        _finish(order, attempt, intent, actor, may_fulfil=may_fulfil)
        payment = attempt.payment
    if not (payment and intent):
        return reading
    if intent.authorised and payment.state is PaymentState.AUTHORISED:
        intent = _capture_or_release(payment, intent)
        with lock(attempt.order) as order:
            _finish(order, attempt, intent, actor, may_fulfil=may_fulfil)
    if refund_sync.has_work(payment, intent):
        refund_sync.reconcile(payment, intent, actor)
        if may_fulfil and attempt.order.state is OrderState.SETTLING:
            with lock(attempt.order) as order:
                fulfil(order, actor)
    return reading


def _read(attempt: Attempt) -> Reading:
    if accounts().live and attempt.is_a_test:
        # A live key cannot read a test page, and no real money is at stake.
        return Reading("expired", None)
    if attempt.session_id:
        return stripe().read_session(attempt.session_id)
    # It is a charge of a saved card, or we never heard the id of its session.
    assert attempt.intent_id
    return _without_a_page(stripe().read_intent(attempt.intent_id))


def _without_a_page(intent: Intent) -> Reading:
    """With no page on which to try again, a payment is treated as if its page had expired."""
    return Reading("expired", intent)


def _stripe_tax(attempt: Attempt, reading: Reading) -> StripeTax | None:
    """What Stripe Tax charged. It is read only for a payment that is about to get its verdict."""
    intent = reading.intent
    if attempt.payment or not (intent and (intent.authorised or intent.succeeded)):
        return None
    if reading.has_stripe_tax and attempt.session_id:
        return stripe().tax_of(attempt.session_id)
    return intent.tax


def _record_reading(
    order: LockedOrder, attempt: Attempt, reading: Reading, tax: StripeTax | None, actor: Actor
) -> None:
    """Store what Stripe says, and decide on the payment if there is one."""
    intent = reading.intent
    attempt.checked_at, attempt.buyer_returned = clock.now(), False
    attempt.may_be_paid = reading.status == "open" or _is_under_way(attempt, reading)
    if intent:
        attempt.intent_id, attempt.next_step_url = intent.id, intent.next_step_url
        if intent.decline:
            attempts.record_decline(order, intent.decline, actor)
    if attempt.payment:
        return
    # Never decide on a declined card: the buyer's next card would then go unchecked.
    if intent and (intent.authorised or intent.succeeded):
        _decide(order, attempt, intent, tax, actor)
    elif intent and intent.status == "processing":
        _wait_for_bank(order, attempt, actor)
    elif reading.status == "expired":
        if intent and attempt.charged_card:
            is_final = intent.decline and intent.decline.is_final
            attempt.is_decline_final = bool(is_final) or intent.status == "requires_action"
        _close_unpaid(order, attempt, Reason.EXPIRED, actor)
    elif reading.status == "complete" and not attempt.may_be_paid:
        _close_unpaid(order, attempt, Reason.PAYMENT_FAILED, actor)
    elif reading.status == "complete":
        _wait_for_bank(order, attempt, actor)
    elif attempt.state is AttemptState.OPEN and card_testing.is_suspected(order):
        orders.cancel(order, Reason.TOO_MANY_DECLINES, actor)


def _finish(
    order: LockedOrder, attempt: Attempt, intent: Intent | None, actor: Actor, *, may_fulfil: bool
) -> None:
    """Record a capture or release, and make the sale unless refunds or disputes must be read."""
    if not (intent and (payment := attempt.payment)):
        return
    _record_outcome(order, payment, intent, actor)
    if may_fulfil and payment.kept and not refund_sync.has_work(payment, intent):
        fulfil(order, actor)
        if attempts.is_finished(attempt):
            attempt.next_check_at = None


def _is_under_way(attempt: Attempt, reading: Reading) -> bool:
    """Whether a bank, an approval or a voucher may still complete the payment."""
    status = reading.intent.status if reading.intent else None
    if status == "processing":
        return True
    if status not in ("requires_action", "requires_confirmation"):
        return False
    if reading.status == "complete":  # a voucher, which can be paid until Stripe says otherwise
        return True
    return clock.now() < session_expiry(attempt.bucket) + _APPROVAL_MAY_OUTLIVE_PAGE


def _wait_for_bank(order: LockedOrder, attempt: Attempt, actor: Actor) -> None:
    if advance(attempt, AttemptState.PROCESSING):
        order.current_for = None  # so that the buyer's next checkout does not replace it
        timeline.record(order, TimelineKind.DEBIT_STARTED, actor)


def _close_unpaid(order: LockedOrder, attempt: Attempt, reason: Reason, actor: Actor) -> None:
    # Whoever had us expire the page decides what becomes of its order.
    we_expired_it = attempt.state is AttemptState.CLOSING and reason is Reason.EXPIRED
    if attempts.close(order, attempt, actor, reason) and not we_expired_it:
        _cancel_unless_payable(order, reason, actor)
        if reason is Reason.PAYMENT_FAILED:
            jobs.enqueue(JobKind.MAIL_FAILED, attempt.id, order)


def _decide(
    order: LockedOrder, attempt: Attempt, intent: Intent, tax: StripeTax | None, actor: Actor
) -> None:
    """Reach the verdict, and store it as the attempt's payment."""
    attempts.look_within(order, attempt, attempts.FIRST_GAP)
    advance(attempt, AttemptState.DECIDED)
    reason = _claim_or_refuse(order, attempt, intent, actor)
    insert(
        Payment,
        order=order,
        attempt_id=attempt.id,
        kind=PaymentKind.STRIPE,
        state=PaymentState.AUTHORISED,
        returned_for=reason,
        intent_id=intent.id,
        amount=intent.amount,
        currency=intent.currency,
        stripe_tax=tax,
        method=intent.method,
        card_country=intent.card_country,
        stripe_customer=intent.customer,
        saved_card=intent.saved_card,
        created_at=clock.now(),
    )
    if reason is None:
        timeline.record(
            order, TimelineKind.PAYMENT_KEPT, actor, show(intent.amount, intent.currency)
        )
    else:
        timeline.record(order, TimelineKind.PAYMENT_RETURNED, actor, reason)
        _cancel_unless_payable(order, reason, actor)


def _claim_or_refuse(
    order: LockedOrder, attempt: Attempt, intent: Intent, actor: Actor
) -> Reason | None:
    """Secure the order and its seats for this payment. Returns why not, if it must go back."""
    if order.state not in UNPAID:
        return Reason.ORDER_CLOSED
    if reason := objection(
        intent,
        total=order.due,
        currency=order.currency,
        card_countries=order.required_countries,
        method=attempt.method,
    ):
        return reason
    if reason := kinds.secure(order):
        return reason
    return None if orders.start_settling(order, actor) else Reason.ORDER_CLOSED


def _cancel_unless_payable(order: LockedOrder, reason: Reason, actor: Actor) -> None:
    """After an attempt has come to nothing. A payment link stays open for another try."""
    is_unexpired_link = order.channel is Channel.LINK and clock.now() < order.hold_until
    if is_unexpired_link and reason not in _NO_LONGER_AVAILABLE:
        return
    if order.state in UNPAID and order.active_attempt is None:
        orders.cancel(order, reason, actor)


def _capture_or_release(payment: Payment, intent: Intent) -> Intent:
    act = stripe().capture if payment.kept else stripe().cancel
    try:
        return act(intent.id, payment.server_errors)
    except UpstreamError as error:
        # The call may have worked despite the error, or another process may have made it first.
        if not (again := stripe().read_intent(intent.id)).authorised:
            return again
        if isinstance(error, UpstreamRefused) and not error.busy:
            with lock(payment.order):
                payment.server_errors += 1
        raise


def _record_outcome(order: LockedOrder, payment: Payment, intent: Intent, actor: Actor) -> None:
    if payment.state is not PaymentState.AUTHORISED:
        return
    if intent.succeeded:
        advance(payment, PaymentState.CAPTURED, amount=intent.amount)
        timeline.record(order, TimelineKind.CAPTURED, actor, show(intent.amount, intent.currency))
        if not payment.kept:
            ledger.catch_up(order)
    elif intent.status in ("canceled", "requires_payment_method"):
        advance(payment, PaymentState.RELEASED)
        timeline.record(order, TimelineKind.RELEASED, actor, show(payment.amount, payment.currency))
        if payment.kept and order.state is OrderState.SETTLING:
            refusals.undo_sale(order, Reason.PAYMENT_FAILED, actor)
        refusals.tell_buyer(order, payment)
