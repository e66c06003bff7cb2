"""Release the seats that a membership no longer pays for."""

from gateways import clock
from models import Job, Line, Membership
from models.database import db
from models.states import UNPAID, OrderState
from rules.actors import WORKER
from rules.errors import NotYet
from rules.verdict import Reason
from services.grants import member_seats, membership_state
from services.orders import orders
from services.payments import returns


def release(job: Job) -> None:
    """An order at a time, so that its buyer gets one refund and is told once."""
    found = _to_release(db.session.get_one(Membership, job.subject_id))
    for booking in dict.fromkeys(line.order for line in found):
        with orders.lock_fully(booking) as order:
            released = _to_release(membership_state.lock(job.subject_id))
            if not (lines := [line for line in released if line.order_id == order.id]):
                continue
            if order.state is OrderState.SETTLING:
                raise NotYet("A seat that the membership paid for is still being settled.")
            if order.state in UNPAID:
                orders.cancel(order, Reason.MEMBERSHIP_CHANGED, WORKER)
            else:
                returns.tell_of_credits(order, lines, released=True)
                returns.carry_out(order, returns.plan(order, lines, as_credit=False), WORKER)


def _to_release(membership: Membership) -> list[Line]:
    """While it has paid time left it can be resumed, so seats booked for after that are kept."""
    may_resume = not (membership.is_renewing or membership.ended_at)
    lines = member_seats.not_covered(membership)
    if may_resume and clock.now() < membership.paid_until:
        return [line for line in lines if line.counts_at and line.counts_at < membership.paid_until]
    return lines
