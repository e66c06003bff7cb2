"""Calendar files, which put a buyer's classes in their calendar and take them out again.

An event is a date, however many seats or orders the buyer has on it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from email.utils import parseaddr

import icalendar
import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Departure, Line, Order, Seat, TimelineEntry
from models.database import db
from models.states import SeatState
from models.timeline import TimelineKind
from services.catalogue import catalogue
from services.context import settings
from services.orders import orders


@dataclass(frozen=True)
class CalendarFile:
    name: str
    method: str
    content: bytes


def of_bookings(order: Order) -> CalendarFile:
    return CalendarFile("classes.ics", "PUBLISH", _content(order, _booked(order), "PUBLISH"))


def for_download(order: Order) -> bytes:
    """With no method: it is a file to import, and no message from an organiser."""
    return _content(order, _booked(order), None)


def cancellations(order: Order, lines: Collection[Line]) -> list[CalendarFile]:
    """For the dates to come that these lines have left. RFC 5546 wants a file for each."""
    departed = sa.select(Departure.date_id).where(Departure.line_id.in_(line.id for line in lines))
    once_booked = {seat.date_id for line in lines if line.grants for seat in line.seats}
    once_booked.update(db.session.scalars(departed))
    still_booked = sa.select(Seat.date_id).join(Seat.line).join(Line.order)
    still_booked = still_booked.where(_of_its_buyer(order), Seat.state == SeatState.CONFIRMED)
    left = sa.select(ClassDate).where(
        ClassDate.id.in_(once_booked),
        sa.or_(ClassDate.cancelled_at.is_not(None), ClassDate.id.not_in(still_booked)),
    )
    return [
        CalendarFile(f"cancelled-{date.id}.ics", "CANCEL", _content(order, [date], "CANCEL"))
        for date in db.session.scalars(left.order_by(ClassDate.starts_at)).all()
        if clock.now() < date.ends_at
    ]


def _booked(order: Order) -> set[ClassDate]:
    return {seat.date for line in order.passes for seat in line.booked_seats}


def _of_its_buyer(order: Order) -> sa.ColumnElement[bool]:
    return Order.email == order.email if order.email else Order.id == order.id


def _changes_to_bookings(order: Order) -> int:
    """A calendar takes only an event whose sequence has risen, so each of these raises it."""
    changes = TimelineEntry.what.in_([TimelineKind.PAID, TimelineKind.MOVED, TimelineKind.VOIDED])
    counted = sa.select(sa.func.count()).join_from(TimelineEntry, Order)
    return db.session.scalars(counted.where(_of_its_buyer(order), changes)).one()


def _content(order: Order, dates: Iterable[ClassDate], method: str | None) -> bytes:
    shop, changes = catalogue.current(), _changes_to_bookings(order)
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//Holdfirst//EN")
    calendar.add("version", "2.0")
    if method:
        calendar.add("method", method)
    for date in sorted(dates, key=lambda date: (date.starts_at, date.id)):
        event = icalendar.Event()
        event.add("uid", f"{date.ref}@{shop.shop_id}")
        event.add(
            "sequence", changes + date.revision + date.place_changes + bool(date.cancelled_at)
        )
        if method:
            address = parseaddr(settings().mail_from or "")[1]
            event.add("organizer", f"mailto:{address}", {"CN": shop.name})
        if date.where:
            event.add("location", date.where)
        event.add("dtstamp", clock.now())
        event.add("dtstart", date.starts_at)
        event.add("dtend", date.ends_at)
        event.add("summary", f"{date.product.name} at {shop.name}")
        if method == "CANCEL":
            event.add("status", "CANCELLED")
        else:
            event.add("description", f"Your passes: {orders.url_of(order)}")
        calendar.add_component(event)
    content: bytes = calendar.to_ical()
    return content
