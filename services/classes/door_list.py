"""The list that a door phone keeps. Phones get lost, so it has no pass codes or email addresses."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager

from models import ClassDate, Grant, Line, Order, Seat
from models.database import db
from models.states import SeatState
from rules.passes import bare
from services.catalogue import catalogue
from services.classes import rosters, walk_ins
from services.classes.rosters import Party

Json = dict[str, Any]

_KEPT_AFTERWARDS = timedelta(hours=1)  # classes run over
_EMAIL = re.compile(r"([^\s@]{1,4})[^\s@]*@\S+")


def of(date: ClassDate) -> Json:
    shop, parties = catalogue.current(), rosters.parties(date)
    midnight = shop.midnight_before(date.starts_at)
    next_midnight = shop.midnight_before(midnight + timedelta(hours=36))
    # With no length given, it may go on all day.
    over = date.ends_at if date.product.minutes else next_midnight
    return {
        "ref": date.ref,
        "title": date.product.name,
        "when": shop.when(date.starts_at),
        "zone": str(shop.timezone),
        "isCancelled": bool(date.cancelled_at),
        "today": [milliseconds(midnight), milliseconds(max(next_midnight, date.ends_at))],
        "endsAt": milliseconds(date.ends_at),
        "forgetAt": milliseconds(over + _KEPT_AFTERWARDS),
        "parties": _described(date, parties, _void_seats(date)),
        "unpaid": [
            {"id": order.public_id, "buyer": _masked(order.buyer), "seats": len(order.main_lines)}
            for order in walk_ins.unpaid(date)
        ],
    }


def parties_of(date: ClassDate, orders: Iterable[Order]) -> list[Json]:
    """These orders' parties, with which a phone updates its list."""
    parties = [rosters.whole_party(date.id, order) for order in orders]
    return _described(date, parties, _void_seats(date, Order.id.in_(p.order.id for p in parties)))


def digest(ref: str, code: str) -> str:
    """A pass code's digest. static/js/door/codes.js must work it out in the same way."""
    return hashlib.sha256(f"{ref} {bare(code)}".encode()).hexdigest()[:24]


def milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def _void_seats(date: ClassDate, *which: sa.ColumnElement[bool]) -> Sequence[Seat]:
    query = sa.select(Seat).join(Seat.line).join(Line.order).join(Line.grants)
    query = query.where(Seat.date_id == date.id, Seat.state == SeatState.RELEASED, *which)
    details = contains_eager(Seat.line)
    query = query.options(details.contains_eager(Line.order), details.joinedload(Line.grants))
    return db.session.scalars(query).unique().all()


def _described(date: ClassDate, parties: list[Party], void: Sequence[Seat]) -> list[Json]:
    void_of = defaultdict(list)
    for seat in void:
        void_of[seat.line.order].append(seat)
    known = {party.order for party in parties}
    all_void = [rosters.party(order, [], []) for order in void_of if order not in known]
    chosen = rosters.choices_on(date)
    return [_party(date.ref, party, void_of[party.order], chosen) for party in parties + all_void]


def _party(ref: str, party: Party, void: list[Seat], chosen: Mapping[int, list[str]]) -> Json:
    order = party.order
    barcodes = {row.grant.barcode for row in party.rows}
    # Some systems use the booking's number as its barcode.
    number = order.imported_as if bare(order.imported_as or "") not in barcodes else None
    return {
        "id": order.public_id,
        "buyer": _masked(order.buyer),
        "number": _masked(number or ""),
        "seats": [
            _seat(ref, row.seat, row.label)
            | {"name": _masked(row.line.attendee or ""), "noWaiver": bool(row.line.unaccepted)}
            | {"chosen": chosen.get(row.line.id, [])}
            for row in party.rows
        ],
        "void": [_seat(ref, seat, rosters.name_on(seat.line)) for seat in void],
        "arrivals": [
            {
                "key": each.key,
                "seat": each.seat_id,
                "at": each.at and milliseconds(each.at),
                "clashed": bool(each.clash),
                "by": each.by.partition("@")[0],
            }
            for each in party.arrivals
        ],
    }


def _seat(ref: str, seat: Seat, label: str) -> Json:
    grant: Grant = seat.line.grants[0]
    digests = [digest(ref, code) for code in (grant.code, grant.barcode) if code]
    return {"id": seat.id, "label": _masked(label), "digests": digests}


def _masked(text: str) -> str:
    """Shorten any email address in the text. A buyer who gave no name is listed by theirs."""
    return _EMAIL.sub(r"\1…", text)
