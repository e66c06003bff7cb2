"""When a renewal's order is next charged to the saved card."""

from datetime import datetime, timedelta

from gateways import clock
from models import Attempt, Membership, Order
from rules import periods
from services.jobs import growing_gap
from services.payments import charges

_TIME_TO_PAY_A_PAGE = timedelta(hours=1)
_WHILE_IN_DOUBT = timedelta(minutes=1)
_FIRST_GAP, _LONGEST_GAP = timedelta(minutes=1), timedelta(hours=6)


def failures(order: Order) -> list[Attempt]:
    """The charges that were declined or refused. Those that were never sent do not count."""
    return [
        each
        for each in order.attempts
        if each.charged_card
        and (each.is_decline_final is not None or (each.payment and not each.payment.kept))
    ]


def has_failed_for_good(membership: Membership, order: Order) -> bool:
    """Whether the present card has failed in a way that another try cannot mend."""
    card = membership.card and membership.card.id
    return any(
        it.charged_card == card and it.is_decline_final is not False for it in failures(order)
    )


def next_charge_at(membership: Membership, order: Order) -> datetime | None:
    """None if the saved card will not be tried again, so that only the member can pay."""
    if membership.card is None or has_failed_for_good(membership, order):
        return None
    active = order.active_attempt
    awaits_stripe = active and active.reached_stripe and not order.checkout_url
    if awaits_stripe or any(map(charges.is_in_doubt, order.attempts)):
        return clock.now() + _WHILE_IN_DOUBT

    at: datetime | None = membership.renews_at
    failed = [each for each in failures(order) if each.charged_card == membership.card.id]
    if failed:
        at = periods.next_try(failed[0].created_at, failed[-1].created_at)
    if at is None:
        return None
    if unsent := _unsent_charges(order):
        gap = growing_gap(_FIRST_GAP, len(unsent) - 1, _LONGEST_GAP)
        at = max(at, unsent[-1].created_at + gap)
    # A member who is on Stripe's page is left to finish, unless they have saved a new card since.
    if active and failed:
        at = max(at, active.created_at + _TIME_TO_PAY_A_PAGE)
    return at


def _unsent_charges(order: Order) -> list[Attempt]:
    """Those that Stripe never made, as when it was busy or refused the shop's key."""
    charged = [each for each in order.attempts if each.charged_card]
    return [each for each in charged if not each.intent_id and each not in failures(order)]
