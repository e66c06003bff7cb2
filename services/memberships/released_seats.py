"""Release the seats that a membership no longer pays for."""

from gateways import clock
from models import Job, Line, Membership
from models.database import db
from models.jobs import JobKind
from models.states import UNPAID, OrderState
from rules.actors import WORKER
from rules.errors import NotYet
from rules.verdict import Reason
from services import jobs
from services.grants import member_seats, membership_state
from services.orders import orders
from services.payments import returns


def release(job: Job) -> None:
    for line in _to_release(db.session.get_one(Membership, job.subject_id)):
        with orders.lock_fully(line.order) as order:
            if line not in _to_release(membership_state.lock(job.subject_id)):
                continue
            if order.state is OrderState.SETTLING:
                raise NotYet("A seat that the membership paid for is still being settled.")
            if order.state in UNPAID:
                orders.cancel(order, Reason.MEMBERSHIP_CHANGED, WORKER)
            else:
                jobs.enqueue(JobKind.MAIL_CREDIT, line.id, order, details={"released": True})
                returns.carry_out(order, returns.plan(order, [line], as_credit=False), WORKER)


def _to_release(membership: Membership) -> list[Line]:
    """While it has paid time left it can be resumed, so seats booked for after that are kept."""
    may_resume = not (membership.is_renewing or membership.ended_at)
    lines = member_seats.not_covered(membership)
    if may_resume and clock.now() < membership.paid_until:
        return [line for line in lines if line.counts_at and line.counts_at < membership.paid_until]
    return lines
