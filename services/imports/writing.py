"""Write imported bookings as paid orders, many at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from models import Arrival, ClassDate, Line
from models.inserts import insert_all
from rules.actors import Actor
from rules.importing.bookings import Booking
from services.catalogue import catalogue
from services.grants import kinds, seats
from services.grants.imported import Given
from services.grants.passes import PASSES
from services.imports import earlier, paid_orders
from services.payments.fulfil import fulfil_imported


def write(
    date: ClassDate, dates: Sequence[ClassDate], bookings: Sequence[Booking], actor: Actor
) -> None:
    """Needs the lock of `dates`, on each of which they get seats. Arrivals are on `date`."""
    shop = catalogue.current()
    product = shop.products[date.product.slug]
    order_ids = paid_orders.write([_order(date, booking) for booking in bookings], shop.currency)
    line: dict[str, Any] = {
        "product_id": date.product_id,
        "variant_id": product.default_variant.row_id,
        "gives": kinds.given_by(product.kind, {}).name,
        "terms": product.terms_of(product.default_variant),
        "answers": {},
        "list_amount": 0,
        "amount": 0,
    }
    lines = [
        line | {"order_id": order_id, "attendee": place.name}
        for order_id, booking in zip(order_ids, bookings, strict=True)
        for place in booking.places
    ]
    line_ids = insert_all(Line, lines)
    held = {each.id: seats.hold_for_lines(each.id, line_ids) for each in dates}
    seat_ids = iter(held[date.id])
    passes = (Given(PASSES, barcode=place.barcode) for each in bookings for place in each.places)
    fulfil_imported(order_ids, dict(zip(line_ids, passes, strict=True)), actor)
    arrivals = []
    for order_id, booking in zip(order_ids, bookings, strict=True):
        own = dict(enumerate(islice(seat_ids, len(booking.places))))
        arrival = {"date_id": date.id, "order_id": order_id, "by": "the old system"}
        arrivals += [
            arrival | {"seat_id": None if came.place is None else own[came.place], "at": came.at}
            for came in booking.arrivals
        ]
    insert_all(Arrival, arrivals)


def _order(date: ClassDate, booking: Booking) -> dict[str, Any]:
    return {
        "email": booking.email,
        "name": booking.name or None,
        "imported_as": booking.reference or None,
        "request_key": f"{earlier.prefix_of(date.id)}{booking.digest}",
        "has_seats": True,
    }
