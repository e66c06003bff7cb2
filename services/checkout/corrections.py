"""Send an order's email again, to another address if the first was wrong."""

import hashlib

from models import Job, Membership, Order
from models.database import db
from models.jobs import JobKind
from models.states import UNPAID, OrderState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import OrderClosed
from rules.wording import count
from services import jobs, timeline
from services.grants import kinds, membership_state
from services.locks import lock
from services.orders import orders
from services.payments import receipts, sessions


def consequences(order: Order, email: str) -> list[str]:
    """What staff are told before they change the order's email address."""
    if not order.email or email == order.email:
        return []
    _require_no_duplicate_membership(order, email)
    said = [
        f"The order goes from {order.email} to {email}.",
        "A stranger may have what was sent before, so the order's old link stops working.",
    ]
    if order.passes:
        said.append(
            f"So do the codes of its {count(len(order.passes), 'seat')}, even if they are printed "
            "or handed on. The email has new ones."
        )
    said += (f"Each {name} in it is replaced too." for name in kinds.codes_in_use(order))
    if order.membership_id:
        said.append("Its membership goes with it, and so do the membership's other orders.")
    if order.receipts:
        said.append("Its receipt is replaced by one with the new address.")
    if order.checkout_url:
        said.append("Its payment page closes.")
    return said


def resend(order: Order, email: str, actor: Actor) -> bool:
    """Email the order's confirmation, payment link or page again, changing its address if need be.

    False if the same email has already been queued within this minute.
    """
    _require_no_duplicate_membership(order, email)
    if email != order.email and order.state in UNPAID:
        sessions.close_page(order, actor)
    if email != order.email and order.membership and not order.anonymised_at:
        _correct_other_periods(order, order.membership, email, actor)
    with lock(order) as locked:
        if order.anonymised_at:
            raise OrderClosed("Its buyer has been erased, so it can have no address.")
        if email != order.email:
            orders.change_email(locked, email)
            timeline.record(locked, TimelineKind.DETAILS_CHANGED, actor, "email address")
            if order.membership_id:
                membership_state.copy_to_stripe(membership_state.lock(order.membership_id))
            receipts.readdress(locked)
        asked = "Asked for its email to be sent again"
        timeline.record(locked, TimelineKind.STAFF_ACTION, actor, asked)
        is_payable = order.state is OrderState.PENDING and not order.awaits_bank
        kind = JobKind.MAIL_LINK if is_payable else JobKind.MAIL_RESEND
        alike = [kind, JobKind.MAIL_CONFIRMATION] if order.state is OrderState.PAID else [kind]
        # A corrected address gives the order a new token, so its email is not taken for a repeat.
        occasion = f"{jobs.this_minute()}:{hashlib.sha256(order.token.encode()).hexdigest()[:8]}"
        is_sent = jobs.retry_now(Job.order_id == order.id, Job.kind.in_(alike)) or jobs.enqueue(
            kind, order.id, order, occasion=occasion
        )
        jobs.retry_now(Job.order_id == order.id, jobs.MAIL_GIVEN_UP)
    return bool(is_sent)


def _require_no_duplicate_membership(order: Order, email: str) -> None:
    if order.membership and order.membership.will_continue and email != order.email:
        membership_state.require_no_duplicate(order.membership, email)


def _correct_other_periods(order: Order, membership: Membership, email: str, actor: Actor) -> None:
    """Change the address on the membership's other orders.

    They are changed first, so that if this is cut short, a second try still finds the rest.
    """
    others = membership_state.orders_of(membership).where(Order.id != order.id)
    # An unpaid one is left to the membership's next step, which replaces it and sends a new link.
    others = others.filter_by(email=order.email).where(Order.state.not_in(UNPAID))
    for other in db.session.scalars(others.order_by(Order.id)).all():
        with lock(other) as locked:
            orders.change_email(locked, email)
            timeline.record(locked, TimelineKind.DETAILS_CHANGED, actor, "email address")
            receipts.readdress(locked)
