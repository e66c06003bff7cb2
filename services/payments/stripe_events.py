"""Handle Stripe's webhook. An event is taken only as a cue to read the payment from Stripe."""

from contextlib import suppress

from gateways.stripe_gateway import verified_event
from models import Attempt, Job
from models.database import db, transaction
from models.jobs import JobKind
from rules.accounts import Accounts
from rules.actors import WEBHOOK, WORKER
from rules.errors import Invalid, ThinEvent, UpstreamError
from rules.stripe_facts import Event
from services import jobs, last_seen
from services.context import accounts, accounts_as_last_read, require_for_selling
from services.grants import membership_state
from services.locks import LockedOrder, lock
from services.orders import attempts, orders
from services.payments import redundant_events, sessions, trial_events


def receive(payload: bytes, signature: str) -> None:
    """Raises UpstreamError if the work is unfinished, and Stripe should deliver again."""
    if (event := _event_in_our_mode(payload, signature)) is None:
        return
    last_seen.note(last_seen.WEBHOOK)
    if redundant_events.can_skip(event):
        return
    attempt = _attempt_of(event)
    if attempt is None:
        trial_events.note(event)
        if event.session_id and event.shop:
            membership_state.wake_for_card_page(event.session_id)
        return
    if event.decline or not attempt.reached_stripe:
        with lock(attempt.order) as order:
            _record_what_only_the_event_has(order, event, attempt)
    if attempt.reached_stripe and not _is_of_a_finished_sale(event, attempt):
        try:
            sessions.settle_and_fulfil(attempt, WEBHOOK)
        except UpstreamError:
            # The sweep does not watch a finished sale, and Stripe gives up after three days.
            if event.of_refund_or_dispute:
                with transaction():
                    jobs.enqueue(JobKind.READ_PAYMENT, attempt.id, attempt.order, occasion=event.id)
            raise


def _event_in_our_mode(payload: bytes, signature: str) -> Event | None:
    """Verify the event. None if it is a test event in a live shop, or the other way round."""
    # Most events need no work, so try the cached accounts first and save a statement.
    with suppress(Invalid):
        if (known := accounts_as_last_read()) and (event := _verified(payload, signature, known)):
            return event
    require_for_selling()
    try:
        return _verified(payload, signature, accounts())
    except ThinEvent as error:
        if error.signed:
            last_seen.note(last_seen.THIN_WEBHOOK)
        raise


def _verified(payload: bytes, signature: str, given: Accounts) -> Event | None:
    secret = given.stripe_webhook_secret
    event = verified_event(payload, signature, secret) if secret else None
    return event if event and event.live == given.live else None


def read_payment(job: Job) -> None:
    sessions.settle_and_fulfil(db.session.get_one(Attempt, job.subject_id), WORKER)


def _attempt_of(event: Event) -> Attempt | None:
    order = orders.with_id(event.order, lines=False) if event.order else None
    for attempt in order.attempts if order else ():
        if (str(attempt.id), attempt.terms["shop"]) == (event.attempt, event.shop):
            return attempt
    return attempts.by_stripe_id(event.session_id, event.intent_id)


def _record_what_only_the_event_has(order: LockedOrder, event: Event, attempt: Attempt) -> None:
    if event.decline:  # Stripe forgets a decline at the buyer's next try
        attempts.record_decline(order, event.decline, WEBHOOK)
    if not attempt.reached_stripe:  # the call failed for us, but Stripe made the page
        attempt.session_id, attempt.intent_id = event.session_id, event.intent_id
        attempt.may_be_paid = True
        attempts.look_within(order, attempt, attempts.FIRST_GAP)


def _is_of_a_finished_sale(event: Event, attempt: Attempt) -> bool:
    """Once an order is paid, only an event about a refund or a dispute can change it."""
    payment = attempt.payment
    return not event.of_refund_or_dispute and bool(
        payment and payment.kept and attempt.order.paid_at
    )
