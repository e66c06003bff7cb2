"""The classes that a customer has booked, and whether they came."""

from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Customer, Line, Order, Seat
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.states import SeatState
from services.live_mode import counts_as_real


class Outcome(StrEnum):
    COMING = "coming"
    CAME = "came"
    NO_SHOW = "no-show"
    # Nobody at all was checked in, so their absence from the list says nothing.
    NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class Booking:
    """The seats of one order on one date."""

    date: ClassDate
    order_id: str
    seats: int
    arrived: int
    door_was_used: bool

    @property
    def outcome(self) -> Outcome:
        if self.arrived:
            return Outcome.CAME
        if self.date.ends_at > clock.now():
            return Outcome.COMING
        return Outcome.NO_SHOW if self.door_was_used else Outcome.NOT_RECORDED


def of(customer: Customer) -> list[Booking]:
    """The earliest first. Seats that were given up, and dates that were cancelled, are left out."""
    party = Line.order_id, Order.public_id, Seat.date_id
    theirs = (
        sa.select(*party, sa.func.count().label("seats"))
        .join_from(Order, Line)
        .join(Line.seats)
        .where(Order.customer_id == customer.id, Seat.state == SeatState.CONFIRMED)
        .where(counts_as_real())
        .group_by(*party)
        .subquery()
    )
    # "+ 0" keeps the planner off the date's index, which walks every arrival of a large date.
    arrived = sa.select(sa.func.count(Arrival.id)).where(
        Arrival.order_id == theirs.c.order_id, Arrival.date_id + 0 == ClassDate.id, ARRIVAL_COUNTS
    )
    anyone_came = sa.exists().where(Arrival.date_id == ClassDate.id, ARRIVAL_COUNTS)
    query = (
        sa.select(
            ClassDate, theirs.c.public_id, theirs.c.seats, arrived.scalar_subquery(), anyone_came
        )
        .join(theirs, theirs.c.date_id == ClassDate.id)
        .where(ClassDate.cancelled_at.is_(None))
        .order_by(ClassDate.starts_at, theirs.c.order_id)
    )
    return [
        Booking(date, order_id, seats, min(came, seats), bool(was_used))
        for date, order_id, seats, came, was_used in db.session.execute(query)
    ]
