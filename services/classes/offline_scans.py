"""Record scans that a phone answered while offline. Those people are inside, so none is refused."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Arrival, ClassDate, Order, TimelineEntry
from models.arrivals import ARRIVAL_COUNTS
from models.database import db, transaction
from rules.actors import Actor
from rules.wording import count
from services import timeline
from services.catalogue import catalogue
from services.classes import door, rosters
from services.classes.door import Entry
from services.classes.rosters import Party
from services.locks import lock

_NEWS_FOR = timedelta(days=7)


def record(
    date: ClassDate, order: Order, entries: Sequence[Entry], actor: Actor, at: datetime
) -> None:
    with lock(order) as locked:
        party = rosters.whole_party(date.id, order)
        known = door.scans_of(date, order)
        codes = {seat.id: seat.line.pass_code for seat in order.seats}
        valid = {None, *(row.seat.id for row in party.rows)}
        room = party.waiting
        used = {arrival.seat_id for arrival in party.arrivals} - {None}
        for entry in (each for each in entries if each.scan_id not in known):
            if entry.seat_id not in codes:  # as after a backup is restored
                entry = Entry(entry.scan_id, None)
            if entry.seat_id in used:
                clash = "on a pass that had been used"
            elif not room or entry.seat_id not in valid:
                clash = "with no valid seat"
            else:
                clash, room = None, room - 1
            used |= {entry.seat_id} - {None}
            code = codes.get(entry.seat_id or 0)
            door.record(locked, date.id, entry, actor, code, at=at, clash=clash)


def note_stray(
    ref: str, booking: str, entries: Sequence[Entry], actor: Actor, at: datetime
) -> None:
    """Note in Activity a scan whose date or booking the shop does not have."""
    ending = f"The shop has no such booking. Scan {entries[0].scan_id}."
    same = TimelineEntry.detail.endswith(ending, autoescape=True)
    with transaction():
        if not db.session.scalar(
            sa.select(sa.exists().where(TimelineEntry.order_id.is_(None), same))
        ):
            who = count(len(entries), "guest")
            when = catalogue.current().when(at)
            timeline.note(actor, f"Let in {who} of booking {booking} to {ref}, {when}. {ending}")


def lately_clashed(most: int | None) -> list[Party]:
    query = sa.select(Arrival.date_id, Arrival.order_id).distinct().limit(most)
    query = query.where(Arrival.clash.is_not(None), ARRIVAL_COUNTS)
    query = query.where(Arrival.at > clock.now() - _NEWS_FOR)
    return [
        rosters.whole_party(date_id, db.session.get_one(Order, order_id))
        for date_id, order_id in db.session.execute(query).all()
    ]
