"""End the bookings that were paid from a balance which is now worth nothing."""

from gateways import clock
from models import Job
from models.states import UNPAID, OrderState
from rules.actors import WORKER
from rules.errors import NotYet
from rules.verdict import Reason
from services.grants import balances
from services.locks import lock
from services.orders import orders
from services.payments import returns


def end(job: Job) -> None:
    """The job that cancels a balance's checkouts, and the coming seats that it paid for."""
    for drawing in balances.checkouts_drawing_on(job.subject_id):
        with lock(drawing) as locked:
            if locked.state in UNPAID:
                orders.cancel(locked, Reason.WITHDRAWN, WORKER)
    for line in balances.lines_paid_from(job.subject_id):
        with orders.lock_fully(line.order) as order:
            if order.state is OrderState.SETTLING:
                raise NotYet("A seat that its credits paid for is still being settled.")
            if any(seat.date.starts_at > clock.now() for seat in line.booked_seats):
                returns.carry_out(order, returns.plan(order, [line], as_credit=False), WORKER)
