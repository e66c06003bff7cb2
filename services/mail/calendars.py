"""Calendar files: the public feed, and those that add and remove a buyer's classes.

An event is a date, however many seats or orders the buyer has on it.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from email.utils import parseaddr
from textwrap import shorten
from typing import TYPE_CHECKING

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Departure, Line, Order, Seat, TimelineEntry
from models.database import db
from models.states import SeatState
from models.timeline import TimelineKind
from rules.catalogue import Catalogue
from rules.language import gettext
from rules.markdown import summary
from services.catalogue import catalogue
from services.context import accounts
from services.orders import orders

if TYPE_CHECKING:  # a shop with no classes never needs its 2 MB
    from icalendar import Calendar, Event

_FEED_IS_FETCHED_EVERY = timedelta(hours=1)


@dataclass(frozen=True)
class CalendarFile:
    name: str
    method: str
    content: bytes


def of_bookings(order: Order) -> CalendarFile:
    return CalendarFile("classes.ics", "PUBLISH", _content(order, _booked(order), "PUBLISH"))


def for_download(order: Order) -> bytes:
    """It has no iCalendar METHOD, since it is a file to import and not an invitation."""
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


def feed(name: str, dates: Iterable[ClassDate], url_of: Callable[[ClassDate], str]) -> bytes:
    """For anyone to subscribe to."""
    shop, calendar = catalogue.current(), _calendar()
    calendar.add("name", name)
    calendar.add("x-wr-calname", name)  # which most calendars read instead
    calendar.add("refresh-interval", _FEED_IS_FETCHED_EVERY, {"VALUE": "DURATION"})
    for date in dates:
        # Its id differs from a booking's, so that neither replaces the other in one calendar.
        event, title = (
            _event(date, f"schedule.{date.ref}@{shop.shop_id}"),
            shop.name_of(date.product),
        )
        if date.cancelled_at:
            event.add("status", "CANCELLED")
            title = gettext("Cancelled: %(name)s", name=title)  # some calendars ignore the status
        event.add("summary", title)
        event.add("url", url_of(date))
        event.add("description", _description(shop, date, url_of(date)))
        event.add("transp", "TRANSPARENT")  # a subscriber is not busy at every class
        calendar.add_component(event)
    content: bytes = calendar.to_ical()
    return content


def _description(shop: Catalogue, date: ClassDate, url: str) -> str:
    about = summary(shop.products[date.product.slug].description)
    return "\n\n".join(filter(None, [date.particulars, shorten(about, 300, placeholder="…"), url]))


def _booked(order: Order) -> set[ClassDate]:
    return {seat.date for line in order.passes for seat in line.booked_seats}


def _of_its_buyer(order: Order) -> sa.ColumnElement[bool]:
    return Order.email == order.email if order.email else Order.id == order.id


def _changes_to_bookings(order: Order) -> int:
    """Added to an event's sequence, since a calendar ignores an update unless that rises."""
    changes = TimelineEntry.what.in_([TimelineKind.PAID, TimelineKind.MOVED, TimelineKind.VOIDED])
    counted = sa.select(sa.func.count()).join_from(TimelineEntry, Order)
    return db.session.scalars(counted.where(_of_its_buyer(order), changes)).one()


def _content(order: Order, dates: Iterable[ClassDate], method: str | None) -> bytes:
    shop, changes = catalogue.current(), _changes_to_bookings(order)
    calendar = _calendar()
    if method:
        calendar.add("method", method)
    for date in sorted(dates, key=lambda date: (date.starts_at, date.id)):
        event = _event(date, f"{date.ref}@{shop.shop_id}", changes)
        if method:
            address = parseaddr(accounts().mail_from or "")[1]
            event.add("organizer", f"mailto:{address}", {"CN": shop.name})
        name = shop.name_of(date.product)
        # Translators: a class, and the business that holds it.
        event.add("summary", gettext("%(name)s at %(shop)s", name=name, shop=shop.name))
        if method == "CANCEL":
            event.add("status", "CANCELLED")
        else:
            event.add("description", gettext("Your passes: %(url)s", url=orders.url_of(order)))
        calendar.add_component(event)
    content: bytes = calendar.to_ical()
    return content


def _calendar() -> "Calendar":
    from icalendar import Calendar

    calendar = Calendar()
    calendar.add("prodid", "-//Holdfirst//EN")
    calendar.add("version", "2.0")
    return calendar


def _event(date: ClassDate, uid: str, changes: int = 0) -> "Event":
    from icalendar import Event

    event = Event()
    event.add("uid", uid)
    event.add("sequence", changes + date.revision + date.place_changes + bool(date.cancelled_at))
    if date.where:
        event.add("location", date.where)
    event.add("dtstamp", clock.now())
    event.add("dtstart", date.starts_at)
    event.add("dtend", date.ends_at)
    return event
