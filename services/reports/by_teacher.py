"""Each teacher's classes, their seats, and who came."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Departure, Line, Order, ProductRow, Seat
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.states import SeatState
from rules.search import matches
from rules.text import folded
from services.catalogue.dates import TEACHER
from services.live_mode import counts_as_real
from services.reports.listing import Summary

NOBODY = "No teacher named"


@dataclass
class Teacher:
    name: str
    classes: int = 0
    to_come: int = 0  # of those classes
    capacity: int = 0
    sold: int = 0
    arrived: int = 0
    # These two are of classes that are over, and at which anyone was checked in.
    expected: int = 0
    no_shows: int = 0
    # Seats of classes that are over, at which nobody was.
    not_recorded: int = 0
    # These are in no other figure.
    cancelled: int = 0
    cancelled_seats: int = 0

    @property
    def percent_full(self) -> int | None:
        return round(100 * self.sold / self.capacity) if self.capacity else None

    @property
    def percent_attended(self) -> int | None:
        return round(100 - 100 * self.no_shows / self.expected) if self.expected else None


def listing(search: str) -> Summary:
    return Summary(partial(_teachers, search), {"Class starts": ClassDate.starts_at})


def _teachers(search: str, which: sa.ColumnElement[bool]) -> list[Teacher]:
    query = sa.select(ClassDate.id, ClassDate.starts_at, ClassDate.capacity, ClassDate.cancelled_at)
    query = query.add_columns(TEACHER.label("who"), ProductRow.minutes).join(ClassDate.product)
    people, turned_away, now = _people(which), _turned_away(which), clock.now()
    found: dict[str, Teacher] = {}
    for date in db.session.execute(query.where(which)):
        teacher = found.setdefault(date.who, Teacher(date.who or NOBODY))
        if date.cancelled_at:
            teacher.cancelled += 1
            teacher.cancelled_seats += turned_away.get(date.id, 0)
            continue
        sold, arrived, absent = people.get(date.id, (0, 0, 0))
        teacher.classes += 1
        teacher.capacity += date.capacity
        teacher.sold += sold
        teacher.arrived += arrived
        if date.starts_at + timedelta(minutes=date.minutes or 0) > now:
            teacher.to_come += 1
        elif arrived:
            teacher.expected += sold
            teacher.no_shows += absent
        else:
            teacher.not_recorded += sold
    in_order = (found[name] for name in sorted(found, key=lambda it: (not it, folded(it), it)))
    return [each for each in in_order if matches(search, each.name)]


def _people(which: sa.ColumnElement[bool]) -> dict[int, Iterable[int]]:
    """By date: seats sold, arrivals, and seats that nobody of their booking came for."""
    dates, nobody = sa.select(ClassDate.id).where(which), sa.literal(0)
    seats = (
        sa.select(Seat.date_id, Line.order_id, sa.func.count().label("sold"), nobody.label("came"))
        .join_from(Seat, Line)
        .join(Line.order)
        .where(Seat.date_id.in_(dates), Seat.state == SeatState.CONFIRMED, counts_as_real())
        .group_by(Seat.date_id, Line.order_id)
    )
    # As on a roster, a pass that was admitted twice is one arrival.
    unnamed = sa.func.count() - sa.func.count(Arrival.seat_id)
    came = sa.func.count(Arrival.seat_id.distinct()) + unnamed
    arrivals = (
        sa.select(Arrival.date_id, Arrival.order_id, nobody, came)
        .join_from(Arrival, Order)
        .where(Arrival.date_id.in_(dates), ARRIVAL_COUNTS, counts_as_real())
        .group_by(Arrival.date_id, Arrival.order_id)
    )
    both = sa.union_all(seats, arrivals).subquery().c
    sums = sa.func.sum(both.sold).label("sold"), sa.func.sum(both.came).label("came")
    party = sa.select(both.date_id, *sums).group_by(both.date_id, both.order_id).subquery().c
    absent = sa.case((party.sold > party.came, party.sold - party.came), else_=0)
    query = sa.select(party.date_id, *map(sa.func.sum, (party.sold, party.came, absent)))
    return {
        date_id: [*map(int, figures)]
        for date_id, *figures in db.session.execute(query.group_by(party.date_id))
    }


def _turned_away(which: sa.ColumnElement[bool]) -> dict[int, int]:
    """By date: the paid seats that it had when it was cancelled."""
    query = (
        sa.select(Departure.date_id, sa.func.count())
        .join_from(Departure, ClassDate)
        .join(Line, Line.id == Departure.line_id)
        .join(Line.order)
        .where(which, Departure.date_was_cancelled, counts_as_real())
    )
    return dict(db.session.execute(query.group_by(Departure.date_id)).all())
