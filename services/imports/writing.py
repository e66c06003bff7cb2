"""Write imported bookings as paid orders, many at a time."""

import secrets
from collections.abc import Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Line, Order, Payment
from models.database import db
from models.inserts import insert_all
from models.orders import Channel
from models.payments import PaymentKind
from models.states import OrderState, PaymentState
from rules.actors import Actor
from rules.codes import random_code
from rules.importing.bookings import Booking
from rules.regions import STANDARD
from services.catalogue import catalogue
from services.grants import kinds, seats
from services.imports import earlier
from services.payments.fulfil import fulfil_imported


def write(
    date: ClassDate, dates: Sequence[ClassDate], bookings: Sequence[Booking], actor: Actor
) -> None:
    """Needs the lock of `dates`, on each of which they get seats. Arrivals are on `date`."""
    shop, now = catalogue.current(), clock.now()
    product = shop.products[date.product.slug]
    order_ids = insert_all(Order, [_order(date, booking, shop.currency) for booking in bookings])
    # The money was taken elsewhere, so it is in no total here and cannot be refunded from here.
    paid = {
        "kind": PaymentKind.IMPORTED,
        "state": PaymentState.CAPTURED,
        "amount": 0,
        "currency": shop.currency,
    }
    db.session.execute(
        sa.insert(Payment), [paid | {"order_id": each, "created_at": now} for each in order_ids]
    )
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
    barcodes = (place.barcode for booking in bookings for place in booking.places)
    fulfil_imported(order_ids, dict(zip(line_ids, barcodes, strict=True)), actor)
    arrivals = []
    for order_id, booking in zip(order_ids, bookings, strict=True):
        own = dict(enumerate(islice(seat_ids, len(booking.places))))
        arrival = {"date_id": date.id, "order_id": order_id, "by": "the old system"}
        arrivals += [
            arrival | {"seat_id": None if came.place is None else own[came.place], "at": came.at}
            for came in booking.arrivals
        ]
    insert_all(Arrival, arrivals)


def _order(date: ClassDate, booking: Booking, currency: str) -> dict[str, Any]:
    return {
        "public_id": random_code(5, 5),
        "token": secrets.token_urlsafe(24),
        "state": OrderState.SETTLING,
        "channel": Channel.IMPORT,
        "live": True,
        "email": booking.email,
        "name": booking.name or None,
        "imported_as": booking.reference or None,
        "request_key": f"{earlier.prefix_of(date.id)}{booking.digest}",
        "region": STANDARD,
        "currency": currency,
        "total": 0,
        "fingerprint": "",
        "card_countries": [],
        "methods": [],
        "has_seats": True,
        **dict.fromkeys(("created_at", "hold_until", "closes_at"), clock.now()),
    }
