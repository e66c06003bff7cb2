"""Waitlists. Seats that come free are offered to the first party that fits.

Until then `services.grants.seats` keeps them from the public.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from gateways import clock
from models import ClassDate, WaitlistEntry
from models.database import db, rows_changed, transaction, upsert
from models.jobs import JobKind
from models.orders import Channel
from models.states import OrderState, WaitlistState, advance
from rules.actors import SWEEP, Actor
from rules.emails import mailbox_of
from rules.errors import Invalid, NotFound, OrderClosed, SoldOut
from rules.items import Item
from rules.language import gettext, ngettext, spoken
from services import jobs, limits, timeline, tokens
from services.catalogue import catalogue, dates
from services.checkout import new_orders
from services.grants import seats
from services.locks import LockedOrder
from services.orders import fair_share, quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart

_OFFER_LASTS = timedelta(hours=12)


@dataclass(frozen=True)
class WaitingParty:
    """Each field is a column of the entry."""

    email: str
    seats: int
    name: str | None = None
    country: str | None = None
    card_from: str | None = None
    region: str | None = None
    language: str | None = field(default_factory=spoken)


def date_to_wait_for(date: ClassDate, seats: int, email: str | None = None) -> ClassDate:
    """The date that has the waitlist, which for a course is its first.

    Raises if a party of this size cannot wait for it, or has no need to.
    """
    date = quotes.price(Cart([Item(date=date.ref)]), email=email).dates[0]
    if seats > date.capacity:
        raise Invalid(
            ngettext(
                "This date has only %(num)d seat in all.",
                "This date has only %(num)d seats in all.",
                date.capacity,
            )
        )
    if seats <= dates.availability_of(date.ref).left:
        raise Invalid(gettext("There is room for that many now, so there is no need to wait."))
    return date


def join(date: ClassDate, party: WaitingParty, *, from_network: str | None = None) -> WaitlistEntry:
    """Put a party on the waitlist. Their address must be confirmed, or given by staff or the API.

    `from_network` is a visitor's network. Joining again changes only the party's size, language and
    choice of prices, and does not bring a second offer.
    """
    date = date_to_wait_for(date, party.seats, party.email)
    theirs = sa.and_(WaitlistEntry.date_id == date.id, WaitlistEntry.email == party.email)
    if from_network and not catalogue.current().products[date.product.slug].price:
        fair_share.limit_free_waitlist_seats(date, party.email, party.seats, from_network)
    if from_network and not _place_of(date, party.email):
        limits.spend(
            limits.WAITLIST_BY_PERSON.on(f"{date.id} {mailbox_of(party.email)}"),
            limits.WAITLIST_FROM_NETWORK.on(f"{date.id} {from_network}"),
        )
    chosen = {name: getattr(party, name) for name in ("country", "card_from", "region")}
    changes = {"seats": party.seats, **(chosen if party.region else {})}
    changes |= {"language": party.language} if party.language else {}
    new = upsert(WaitlistEntry).values(
        **vars(party), date_id=date.id, state=WaitlistState.WAITING, created_at=clock.now()
    )
    with transaction():
        rows_changed(
            sa.delete(WaitlistEntry).where(theirs, WaitlistEntry.state == WaitlistState.LEFT)
        )
        db.session.execute(
            new.on_conflict_do_update(
                index_elements=["date_id", "email"],
                set_=changes,
                where=WaitlistEntry.state == WaitlistState.WAITING,
            )
        )
        entry = db.session.scalars(sa.select(WaitlistEntry).where(theirs)).one()
        jobs.enqueue(JobKind.MAIL_WAITING, entry.id, occasion=_version_of(entry))
    return entry


def _place_of(date: ClassDate, email: str) -> WaitlistEntry | None:
    theirs = sa.select(WaitlistEntry).filter_by(date_id=date.id, email=email)
    return db.session.scalar(theirs.where(WaitlistEntry.state != WaitlistState.LEFT))


def position(entry: WaitlistEntry) -> int:
    ahead = sa.select(sa.func.count()).where(
        WaitlistEntry.date_id == entry.date_id,
        WaitlistEntry.state == WaitlistState.WAITING,
        WaitlistEntry.id < entry.id,
    )
    return db.session.scalars(ahead).one() + 1


def token_of(entry: WaitlistEntry) -> str:
    return tokens.make("waitlist place", f"{entry.id}:{_version_of(entry)}", None)


def by_token(token: str) -> WaitlistEntry:
    entry_id, _, version = (tokens.read("waitlist place", token) or "0").partition(":")
    if (entry := db.session.get(WaitlistEntry, int(entry_id))) and version == _version_of(entry):
        return entry
    raise NotFound(gettext("This link is to a place on a waitlist that no longer exists."))


def _version_of(entry: WaitlistEntry) -> str:
    """Tells this entry from a later one with the same id, which SQLite can reuse."""
    return hashlib.sha256(f"{entry.email} {entry.created_at}".encode()).hexdigest()[:12]


def leave(entry: WaitlistEntry) -> None:
    with transaction():
        advance(entry, WaitlistState.LEFT)


def move_places(old_email: str, new_email: str) -> None:
    """Needs a transaction. For one date, an open offer is kept, or else the earlier place."""
    waiting = sa.select(WaitlistEntry).filter_by(email=old_email, state=WaitlistState.WAITING)
    for entry in db.session.scalars(waiting).all():
        same_date = sa.select(WaitlistEntry).filter_by(date_id=entry.date_id, email=new_email)
        if other := db.session.scalar(same_date):
            is_ahead = other.state is WaitlistState.WAITING and other.id < entry.id
            if is_ahead or (other.order and other.order.state is OrderState.PENDING):
                db.session.delete(entry)
                continue
            db.session.delete(other)
            db.session.flush()
        entry.email = new_email
        # The link to leave is tied to the address, so they need the new one.
        jobs.enqueue(JobKind.MAIL_WAITING, entry.id, occasion=_version_of(entry))


def of(date: ClassDate) -> Sequence[WaitlistEntry]:
    query = (
        sa.select(WaitlistEntry)
        .where(WaitlistEntry.date_id == date.id)
        .options(joinedload(WaitlistEntry.order))
    )
    return db.session.scalars(query.order_by(WaitlistEntry.id)).all()


def remove(entry_id: int, actor: Actor) -> None:
    with transaction():
        if (entry := db.session.get(WaitlistEntry, entry_id)) and advance(
            entry, WaitlistState.CLOSED
        ):
            timeline.note(actor, f"Took a party off the waitlist of {entry.date.ref}")


def make_offers() -> None:
    fits = sa.and_(
        WaitlistEntry.state == WaitlistState.WAITING,
        WaitlistEntry.seats <= ClassDate.capacity - ClassDate.taken,
    )
    first = (
        sa.select(WaitlistEntry)
        .join(WaitlistEntry.date)
        .where(fits)
        .order_by(WaitlistEntry.id)
        .limit(1)
    )
    passed_over: list[int] = []
    while entry := db.session.scalar(first.where(WaitlistEntry.date_id.not_in(passed_over))):
        date_id = entry.date_id
        if not _offer(entry):
            passed_over.append(date_id)


def _offer(entry: WaitlistEntry) -> bool:
    """False if someone else is changing this date, and it is best left until the next round."""

    def mark_offered(order: LockedOrder) -> None:
        # Lock the dates before the entry, in the same sequence as cancelling a date does.
        seats.lock_dates(seat.date_id for seat in order.seats)
        if not advance(entry, WaitlistState.OFFERED, order_id=order.id):
            raise OrderClosed
        jobs.enqueue(JobKind.MAIL_LINK, order.id, order)

    until = min(clock.now() + _OFFER_LASTS, entry.date.closes_at)
    item = Item(date=entry.date.ref, seats=entry.seats)
    buyer = Buyer(
        entry.email,
        Channel.LINK,
        entry.name,
        entry.country,
        is_offer=True,
        language=entry.language,
        previous_id=entry.order_id,
    )
    try:
        cart = Cart([item], entry.country, card_from=entry.card_from, region=entry.region)
        priced = quotes.price(replace(cart, offered_until=until), email=entry.email)
    except (SoldOut, NotFound, Invalid):  # it is closed, off sale, or not for them any longer
        with transaction():
            if advance(entry, WaitlistState.CLOSED) and entry.date.cancelled_at:
                jobs.enqueue(JobKind.MAIL_WAIT_OVER, entry.id, occasion=str(entry.date_id))
        return True
    try:
        new_orders.create(priced, buyer, SWEEP, then=mark_offered)
    except (SoldOut, OrderClosed, Invalid):
        return False
    return True
