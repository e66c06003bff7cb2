"""What Stripe knows of a membership that the database may not, and the other way round."""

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
    """Before a period is charged or asked for. The database may be a restored backup."""
    if not (customer := membership.stripe_customer):
        return
    copy = stripe().read_copy(customer)
    for intent in stripe().latest_intents_of(customer) if copy else ():
        is_for_it = bool(intent.period and order.period and intent.period.overlaps(order.period))
        if _is_unknown(intent, matters=is_for_it) and not _follow_dates(order, intent):
            charges.record_unknown_payment(order, intent, WORKER)
    if membership.renews_at != order.period_starts_at and not order.paid_at:
        return  # the order for those dates looks again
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
            if copy.renews:  # on terms that we no longer know, so its member has to agree again
                membership_state.set_card(locked, None)
            else:
                membership_state.stop(
                    locked, lazy_gettext("It had been cancelled or paused."), WORKER
                )


def return_unknown_payments(membership: Membership) -> None:
    """For one that gives nothing now. A restored backup may not know that it is paid for."""
    if not (membership.stripe_customer and (order := membership_state.newest_order(membership))):
        return
    if stripe().read_copy(membership.stripe_customer) is None:
        return
    for intent in stripe().latest_intents_of(membership.stripe_customer):
        if _is_unknown(intent, matters=bool(intent.period and intent.period.end > clock.now())):
            charges.record_unknown_payment(
                order, intent, WORKER
            )  # a second payment for an order goes back


def _is_unknown(intent: Intent, *, matters: bool) -> bool:
    """Whether it has money that no attempt of ours knows of, once each is up to date."""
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
    """A pause that the database does not know has moved the billing day. True if it now follows."""
    line, theirs, zone = order.lines[0], intent.period, catalogue.current().timezone
    assert theirs
    assert order.membership_id
    anchor = max(theirs, key=lambda moment: moment.astimezone(zone).day)  # not a short month's end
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
    """It never puts an older note in place of a newer."""
    membership = db.session.get_one(Membership, job.subject_id)
    if (customer := membership.stripe_customer) and (theirs := stripe().read_copy(customer)):
        ours = MembershipCopy(membership.revision, membership.is_renewing)
        newest = max(ours, theirs, key=lambda copy: copy.revision)
        stripe().write_copy(customer, newest, membership.email)
