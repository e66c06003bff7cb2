"""Charge a member's saved card. It is only authorised here, and then settled like any payment.

No charge is sent twice. If its answer is lost, the sweep looks for it among the customer's
payments, and no other is made until it has been found or given up.
"""

from collections.abc import Iterable
from datetime import timedelta
from http import HTTPStatus

from gateways import clock
from models import Attempt, Order
from models.states import AttemptState, OrderState
from models.timeline import TimelineKind
from rules import member_requests
from rules.actors import Actor
from rules.errors import KeyRefused, UpstreamBusy, UpstreamRefused
from rules.methods import CARD
from rules.stripe_facts import Intent
from services import timeline
from services.context import stripe
from services.grants import membership_state, periods
from services.jobs import LEASE
from services.locks import LockedOrder, lock
from services.orders import attempts
from services.payments import new_attempts
from services.payments.settle import settle

# If Stripe makes the charge later still, it is found then, and released if it is not needed.
_GIVEN_UP_AFTER = timedelta(minutes=10)


def charge(order: Order, attempts_seen: int, actor: Actor) -> None:
    """Authorise the saved card for this order, and settle it.

    `attempts_seen` is how many attempts the order had when the caller decided to charge. If it has
    more by now, someone else is collecting it, and nothing happens.
    """
    if (attempt := _begin(order, attempts_seen, actor)) is None:
        return
    assert attempt.charged_card
    terms = attempt.terms
    key = f"holdfirst-charge-{order.public_id}-{attempt.id}-{attempt.created_at:%Y%m%d%H%M%S}"
    try:
        tax = None
        if terms["stripe_tax"]:
            tax = stripe().calculate_tax(member_requests.tax_body(terms))
        body = member_requests.charge_body(attempt.id, terms, attempt.charged_card, tax)
        intent = stripe().authorise_saved_card(body, key)
    except (KeyRefused, UpstreamBusy):
        _close(attempt, actor, "not sent")
    except UpstreamRefused as error:
        if error.status == HTTPStatus.CONFLICT or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise  # the charge may have been made, so the sweep looks for it
        was_declined = error.status == HTTPStatus.PAYMENT_REQUIRED
        if error.status == HTTPStatus.TOO_MANY_REQUESTS:
            _close(attempt, actor, "not sent")
        elif not (was_declined and find(attempt, actor)):
            # It may be the shop's fault and not the card's. The member gets a link meanwhile.
            _close(attempt, actor, error.code or "refused by Stripe", is_decline_final=False)
    else:
        settle(attempt, actor, may_fulfil=True, just_made=intent)


def is_in_doubt(attempt: Attempt) -> bool:
    """Whether this is a charge that we sent, or were about to, without hearing Stripe's answer."""
    return bool(attempt.charged_card) and attempt.may_be_paid and not attempt.intent_id


def find(attempt: Attempt, actor: Actor) -> bool:
    """Settle a charge whose answer did not come. False if Stripe does not have it."""
    found = stripe().latest_intents_of(attempt.terms["member"]["customer"] or "")
    if intent := _intent_made_by(attempt, found):
        with lock(attempt.order):
            attempt.intent_id = intent.id
        settle(attempt, actor, may_fulfil=True)
    elif attempt.created_at + _GIVEN_UP_AFTER <= clock.now():
        _close(attempt, actor, "never made")
    return intent is not None


def record_unknown_payment(order: Order, intent: Intent, actor: Actor) -> None:
    """Settle a payment that Stripe has and the database does not, as after a restored backup."""
    with lock(order) as locked:
        if any(each.intent_id == intent.id for each in order.attempts):
            return
        attempt = _add_attempt(
            locked, intent.method or CARD, state=AttemptState.CLOSED, intent_id=intent.id
        )
        timeline.record(locked, TimelineKind.FOUND_AT_STRIPE, actor, intent.id)
    settle(attempt, actor, may_fulfil=True)


def _begin(order: Order, attempts_seen: int, actor: Actor) -> Attempt | None:
    """Commit the attempt before Stripe is called. None if the order should not be charged now."""
    assert order.membership_id
    with lock(order) as locked:
        membership = membership_state.lock(order.membership_id)
        is_as_seen = len(order.attempts) == attempts_seen and not order.active_attempt
        is_due = order.state is OrderState.PENDING and periods.is_next_renewal(membership, order)
        if not (is_as_seen and is_due and (card := membership.card)):
            return None
        timeline.record(locked, TimelineKind.SAVED_CARD_TRIED, actor)
        return _add_attempt(locked, CARD, charged_card=card.id)


def _add_attempt(order: LockedOrder, method: str, **columns: object) -> Attempt:
    """The sweep checks it once a lease has passed, in case this process dies first."""
    check_at = clock.now() + LEASE
    return new_attempts.add(order, method, may_be_paid=True, next_check_at=check_at, **columns)


def _intent_made_by(attempt: Attempt, intents: Iterable[Intent]) -> Intent | None:
    """Intents that other attempts have are skipped: a restored backup can reuse an attempt's id."""
    taken = {each.intent_id for each in attempt.order.attempts if each is not attempt}
    made_for = attempt.order.public_id, str(attempt.id)
    return next((it for it in intents if it.made_for == made_for and it.id not in taken), None)


def _close(
    attempt: Attempt, actor: Actor, why: str, *, is_decline_final: bool | None = None
) -> None:
    with lock(attempt.order) as order:
        if not attempt.intent_id:
            attempt.may_be_paid, attempt.is_decline_final = False, is_decline_final
            attempts.close(order, attempt, actor, why)
