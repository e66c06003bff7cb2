"""Bring in one date's bookings and arrivals from another system: all of them, or none."""

import hashlib
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Line, Order, Payment, Seat
from models.database import db, refresh_statistics, transaction
from models.inserts import insert_all
from models.orders import Channel
from models.payments import PaymentKind
from models.states import OrderState, PaymentState, SeatState
from rules.actors import Actor
from rules.booking_columns import Table
from rules.bookings import Booking, read_bookings
from rules.catalogue import STANDARD
from rules.codes import random_code
from rules.errors import Invalid, SoldOut
from rules.text import folded
from rules.wording import count
from services import timeline
from services.catalogue import catalogue
from services.customers import customers
from services.grants import kinds, seats
from services.payments.fulfil import fulfil_imported

_CHUNK = 2000

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Plan:
    date: ClassDate
    source: str
    bookings: list[Booking]
    skipped: list[tuple[int, str]]
    notes: list[tuple[int, str]]
    unused_columns: list[str]

    @property
    def seats(self) -> int:
        return sum(len(booking.places) for booking in self.bookings)

    @property
    def summary(self) -> str:
        unnamed = sum(not place.name for booking in self.bookings for place in booking.places)
        arrivals = sum(len(booking.arrivals) for booking in self.bookings)
        return (
            f"{count(len(self.bookings), 'booking')}, {count(self.seats, 'seat')} ({unnamed} "
            f"unnamed) and {count(arrivals, 'arrival')}"
        )

    def require_room(self) -> None:
        date = self.date
        if date.product.kind.is_booked_whole:
            raise Invalid(
                "Only a single class can be imported into. Book a course's students by hand."
            )
        if date.cancelled_at:
            raise SoldOut(f"{date.ref} is cancelled.")
        if self.seats > date.capacity - date.taken:
            raise SoldOut(
                f"The file has {count(self.seats, 'new seat')}, but {date.ref} has "
                f"{date.capacity - date.taken} free, of {date.capacity}."
            )


def plan(
    date: ClassDate,
    table: Table,
    chosen: Mapping[str, int] | None = None,
    progress: Progress = lambda _: None,
) -> Plan:
    columns = table.columns(chosen)
    contents = read_bookings(table, columns, catalogue.current().timezone, progress)
    earlier, new, skipped = _imported_before(date), [], list(contents.skipped)
    for booking in contents.bookings:
        if (had := earlier.get(_key(date, booking))) is None:
            new.append(booking)
        else:
            differs = (
                "" if had == len(booking.places) else f" with {count(had, 'seat')}, and is left so"
            )
            skipped.append((booking.row, f"it was imported before{differs}"))
    unused = [
        heading
        for index, heading in enumerate(table.headings)
        if heading and index not in columns.values()
    ]
    notes = sorted(contents.notes + _namesakes(date, new))
    return Plan(date, table.source, new, sorted(skipped), notes, unused)


def _namesakes(date: ClassDate, new: list[Booking]) -> list[tuple[int, str]]:
    """A row whose address was mended after an import looks like a new booking."""
    seated = sa.select(Order.name).join(Order.lines).join(Line.seats).distinct()
    seated = seated.where(Seat.date_id == date.id, Seat.state == SeatState.CONFIRMED)
    names = {folded(name) for name in db.session.scalars(seated) if name}
    return [
        (each.row, f"{each.name} has a booking on this date already, and this adds another")
        for each in new
        if folded(each.name) in names
    ]


def carry_out(planned: Plan, actor: Actor, progress: Progress = lambda _: None) -> Plan:
    """Returns what was really imported, which is less if someone else has just done it."""
    date_id = planned.date.id
    with transaction():
        [date] = seats.lock_dates([date_id])
        earlier = _imported_before(date)
        done = replace(
            planned, bookings=[each for each in planned.bookings if _key(date, each) not in earlier]
        )
        done.require_room()
        customers.adopt_all({each.email: each.name or None for each in reversed(done.bookings)})
        for start in range(0, len(done.bookings), _CHUNK):
            _write(date, done.bookings[start : start + _CHUNK], actor)
            progress(min(1, (start + _CHUNK) / len(done.bookings)))
        if done.bookings:
            timeline.note(actor, f"Imported {done.summary} into {date.ref}")
    if done.seats >= _CHUNK:
        refresh_statistics()
    return done


def _key(date: ClassDate, booking: Booking) -> str:
    return f"import:{date.id}:{hashlib.sha256(booking.identity.encode()).hexdigest()[:32]}"


def _imported_before(date: ClassDate) -> dict[str | None, int]:
    """Each booking's key, with its number of seats."""
    of_this_date = sa.and_(
        Order.channel == Channel.IMPORT, Order.request_key.startswith(f"import:{date.id}:")
    )
    query = sa.select(Order.request_key, sa.func.count()).join(Order.lines).where(of_this_date)
    return dict(db.session.execute(query.group_by(Order.request_key)).all())


def _write(date: ClassDate, bookings: Sequence[Booking], actor: Actor) -> None:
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
        "gives": kinds.given_by(product.kind).name,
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
    seat_ids = iter(seats.hold_for_lines(date.id, line_ids))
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
        "request_key": _key(date, booking),
        "region": STANDARD,
        "currency": currency,
        "total": 0,
        "fingerprint": "",
        "card_countries": [],
        "methods": [],
        "has_seats": True,
        **dict.fromkeys(("created_at", "hold_until", "closes_at"), clock.now()),
    }
