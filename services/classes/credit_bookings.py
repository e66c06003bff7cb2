"""End the bookings that were paid from a balance which is now worth nothing."""

from gateways import clock
from models import Job, Line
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
    paid_for = balances.lines_paid_from(job.subject_id)
    for booking in dict.fromkeys(line.order for line in paid_for):
        with orders.lock_fully(booking) as order:
            if order.state is OrderState.SETTLING:
                raise NotYet("A seat that its credits paid for is still being settled.")
            if lines := [line for line in order.lines if line in paid_for and _is_to_come(line)]:
                returns.carry_out(order, returns.plan(order, lines, as_credit=False), WORKER)


def _is_to_come(line: Line) -> bool:
    return any(seat.date.starts_at > clock.now() for seat in line.booked_seats)
