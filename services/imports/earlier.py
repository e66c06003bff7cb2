"""Who is on a date already."""

import sqlalchemy as sa

from models import Arrival, ClassDate, Grant, Line, Order, Seat
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.lines import IS_OWN_GRANT
from models.orders import Channel
from models.states import SeatState
from rules.importing.booking_changes import Earlier
from rules.importing.bookings import number_of
from rules.text import folded


def prefix_of(date_id: int) -> str:
    """How the request key begins, for each order that was imported into this date."""
    return f"import:{date_id}:"


def imported(date: ClassDate) -> list[Earlier]:
    came = sa.select(Arrival.order_id, sa.func.count()).group_by(Arrival.order_id)
    arrived = dict(db.session.execute(came.where(Arrival.date_id == date.id, ARRIVAL_COUNTS)).all())
    seated = set(db.session.scalars(sa.select(Seat.line_id).where(_is_on(date))))
    of_order = Order.id, Order.public_id, Order.request_key, Order.imported_as, Order.anonymised_at
    of_line = Line.id.label("line_id"), Line.attendee, Grant.barcode
    query = sa.select(*of_order, Order.name, Order.email, *of_line).select_from(Order)
    query = query.join(Order.lines).join(Grant, IS_OWN_GRANT).where(_was_imported(date))
    found: dict[int, Earlier] = {}
    for row in db.session.execute(query.order_by(Line.id)):
        if row.id not in found:
            found[row.id] = Earlier(
                row.public_id,
                digest=row.request_key.rpartition(":")[2],
                number=number_of(row.imported_as or "", row.barcode or ""),
                name=row.name or "",
                email=row.email,
                is_erased=bool(row.anonymised_at),
                arrived=arrived.get(row.id, 0),
            )
        found[row.id].names.append(row.attendee)
        found[row.id].still_seated += row.line_id in seated
    return list(found.values())


def how_many(date: ClassDate) -> int:
    return db.session.scalars(sa.select(sa.func.count()).where(_was_imported(date))).one()


def booked_otherwise(date: ClassDate) -> dict[str, str]:
    """The order of each name and email address that has a seat, but was not imported here."""
    query = sa.select(Order.public_id, Order.name, Line.attendee, Order.email).select_from(Order)
    query = query.join(Order.lines).join(Line.seats)
    rows = db.session.execute(query.where(_is_on(date), ~_was_imported(date)))
    return {folded(text): public_id for public_id, *texts in rows for text in texts if text}


def _is_on(date: ClassDate) -> sa.ColumnElement[bool]:
    return sa.and_(Seat.date_id == date.id, Seat.state == SeatState.CONFIRMED)


def _was_imported(date: ClassDate) -> sa.ColumnElement[bool]:
    """Whether an order was imported into this date or, for a course, into any of its dates."""
    of_course = sa.select(ClassDate.id).filter_by(product_id=date.product_id)
    ids = db.session.scalars(of_course).all() if date.product.kind.is_booked_whole else [date.id]
    keys = (Order.request_key.startswith(prefix_of(each)) for each in ids)
    return sa.and_(Order.channel == Channel.IMPORT, sa.or_(*keys))
