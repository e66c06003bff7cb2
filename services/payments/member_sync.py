"""Keep a membership safe from a restored backup, by comparing it with Stripe.

Stripe knows of payments made since the backup. We also keep a note on the Stripe Customer, its
"copy", which shows whether the membership has been cancelled, paused or changed since.
"""

from gateways import clock
from models import Job, Membership, Order
from models.database import db, transaction
from rules.actors import WORKER
from rules.language import lazy_gettext
from rules.periods import period_from
from rules.stripe_facts import Intent, MembershipCopy
from services.catalogue import catalogue
from services.context import stripe
from services.grants import membership_state
from services.orders import attempts, orders
from services.payments import charges, sessions


def check_with_stripe(membership: Membership, order: Order) -> None:
    """Call this before charging for a period, or asking the member to pay for it."""
    if not (customer := membership.stripe_customer):
        return
    copy = stripe().read_copy(customer)
    for intent in stripe().latest_intents_of(customer) if copy else ():
        is_for_it = bool(intent.period and order.period and intent.period.overlaps(order.period))
        if _is_unknown(intent, matters=is_for_it) and not _follow_dates(order, intent):
            charges.record_unknown_payment(order, intent, WORKER)
    if membership.renews_at != order.period_starts_at and not order.paid_at:
        return  # the billing day has moved, and the new period's order checks again
    if copy and copy.revision <= membership.revision:
        return
    with transaction():
        locked = membership_state.lock(membership.id)
        if copy is None and locked.stripe_customer == customer:
            locked.stripe_customer = locked.card = None
            membership_state.record(
                locked, "Stripe no longer has its customer or its card.", WORKER
            )
        elif copy and copy.revision > locked.revision:
            locked.revision = copy.revision
            if copy.renews:  # its plan has changed in a way that we no longer know
                membership_state.set_card(locked, None)
            else:
                membership_state.stop(
                    locked, lazy_gettext("It had been cancelled or paused."), WORKER
                )


def return_unknown_payments(membership: Membership) -> None:
    """For a lapsed membership: return any payment for it that a restored backup does not have."""
    if not (membership.stripe_customer and (order := membership_state.newest_order(membership))):
        return
    if stripe().read_copy(membership.stripe_customer) is None:
        return
    for intent in stripe().latest_intents_of(membership.stripe_customer):
        if _is_unknown(intent, matters=bool(intent.period and intent.period.end > clock.now())):
            charges.record_unknown_payment(
                order, intent, WORKER
            )  # that order is paid, so it goes back


def _is_unknown(intent: Intent, *, matters: bool) -> bool:
    """Whether the intent `matters`, has money in it, and belongs to no attempt of ours.

    The attempt that it names is brought up to date first, as it is for any disputed intent.
    """
    is_kept = intent.succeeded and intent.refunded < intent.amount
    matters = matters and (is_kept or intent.authorised or intent.status == "processing")
    if not (matters or intent.disputed):
        return False
    public_id, attempt_id = intent.made_for
    made_for = orders.with_id(public_id or "")
    for attempt in made_for.attempts if made_for else ():
        if str(attempt.id) != attempt_id:
            continue
        if attempt.reached_stripe:
            sessions.settle_and_fulfil(attempt, WORKER)
        elif charges.is_in_doubt(attempt):
            charges.find(attempt, WORKER)
    return matters and not attempts.by_stripe_id(None, intent.id)


def _follow_dates(order: Order, intent: Intent) -> bool:
    """Move the billing day to that of a payment at Stripe. True if it was moved.

    The two differ if the membership was paused after the backup was made.
    """
    line = order.lines[0]
    theirs = intent.period
    zone = catalogue.current().timezone
    assert theirs
    assert order.membership_id
    # A short month can pull one of the two ends back.
    anchor = max(theirs, key=lambda moment: moment.astimezone(zone).day)
    is_of_this_plan = period_from(theirs.start, line.terms["months"], anchor, zone) == theirs
    if theirs == order.period or not is_of_this_plan:
        return False
    with transaction():
        membership = membership_state.lock(order.membership_id)
        if has_moved := membership.is_renewing and membership.paid_until <= theirs.start:
            membership.billing_anchor, membership.renews_at = anchor, theirs.start
            membership_state.record(
                membership, "Its billing day follows a payment at Stripe.", WORKER
            )
    return has_moved


def write_copy(job: Job) -> None:
    """The job that updates the note on the Stripe Customer. It never overwrites a newer one."""
    membership = db.session.get_one(Membership, job.subject_id)
    if (customer := membership.stripe_customer) and (theirs := stripe().read_copy(customer)):
        ours = MembershipCopy(membership.revision, membership.is_renewing)
        newest = max(ours, theirs, key=lambda copy: copy.revision)
        stripe().write_copy(customer, newest, membership.email)
