"""Waitlists. Seats that come free are offered to the first party that fits.

Until then `services.sale.seats` keeps them from the public.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from gateways import clock
from models import ClassDate, Order, Waiter
from models.database import db, rows_changed, transaction, upsert
from models.jobs import JobKind
from models.orders import Channel
from models.states import WaitState, advance
from rules.errors import Invalid, NotFound, OrderClosed, SoldOut
from rules.quote import Item
from rules.text import count, mailbox_of
from services import jobs, limits, timeline, tokens
from services.sale import fair_share
from services.sale.placing import Buyer, place
from services.shop import dates, quotes
from services.shop.quotes import Cart

_OFFER_LASTS = timedelta(hours=12)


@dataclass(frozen=True)
class Party:
    """Each field is a column of the waiter."""

    email: str
    seats: int
    name: str | None = None
    country: str | None = None


def date_to_wait_for(date: ClassDate, seats: int) -> ClassDate:
    """Of a course, that is its first. Raises if such a party cannot wait for it."""
    date = quotes.price(Cart([Item(date=date.ref)])).dates[0]
    if seats > date.capacity:
        raise Invalid(f"This date has only {count(date.capacity, 'seat')} in all.")
    if seats <= dates.availability_of(date.ref).left:
        raise Invalid("There is room for that many now, so there is no need to wait.")
    return date


def join(date: ClassDate, party: Party, *, from_address: str | None = None) -> Waiter:
    """For an email address that is proven, or that staff or the seller's app vouch for.

    `from_address` is a visitor's network. Joining again changes only the size of a party. It
    earns no second offer.
    """
    date = date_to_wait_for(date, party.seats)
    theirs = sa.and_(Waiter.date_id == date.id, Waiter.email == party.email)
    if from_address and not date.product.price:
        fair_share.require_free_wait_shared(date, party.email, party.seats, from_address)
    if from_address and not _place_of(date, party.email):
        limits.spend(
            limits.WAITLIST_BY_PERSON.on(f"{date.id} {mailbox_of(party.email)}"),
            limits.WAITLIST_FROM_ADDRESS.on(f"{date.id} {from_address}"),
        )
    new = upsert(Waiter).values(
        **vars(party), date_id=date.id, state=WaitState.WAITING, created_at=clock.now()
    )
    with transaction():
        rows_changed(sa.delete(Waiter).where(theirs, Waiter.state == WaitState.LEFT))
        db.session.execute(
            new.on_conflict_do_update(
                index_elements=["date_id", "email"],
                set_={"seats": party.seats},
                where=Waiter.state == WaitState.WAITING,
            )
        )
        waiter = db.session.scalars(sa.select(Waiter).where(theirs)).one()
        jobs.enqueue(JobKind.MAIL_WAITING, waiter.id, occasion=_version_of(waiter))
    return waiter


def _place_of(date: ClassDate, email: str) -> Waiter | None:
    theirs = sa.select(Waiter).filter_by(date_id=date.id, email=email)
    return db.session.scalar(theirs.where(Waiter.state != WaitState.LEFT))


def position(waiter: Waiter) -> int:
    ahead = sa.select(sa.func.count()).where(
        Waiter.date_id == waiter.date_id, Waiter.state == WaitState.WAITING, Waiter.id < waiter.id
    )
    return db.session.scalars(ahead).one() + 1


def token_of(waiter: Waiter) -> str:
    return tokens.make("waitlist place", f"{waiter.id}:{_version_of(waiter)}", None)


def by_token(token: str) -> Waiter:
    waiter_id, _, version = (tokens.read("waitlist place", token) or "0").partition(":")
    if (waiter := db.session.get(Waiter, int(waiter_id))) and version == _version_of(waiter):
        return waiter
    raise NotFound("This link is to a place on a waitlist that no longer exists.")


def _version_of(waiter: Waiter) -> str:
    """SQLite can give a deleted row's id to somebody else."""
    return hashlib.sha256(f"{waiter.email} {waiter.created_at}".encode()).hexdigest()[:12]


def leave(waiter: Waiter) -> None:
    with transaction():
        advance(waiter, WaitState.LEFT)


def of(date: ClassDate) -> Sequence[Waiter]:
    query = sa.select(Waiter).where(Waiter.date_id == date.id).options(joinedload(Waiter.order))
    return db.session.scalars(query.order_by(Waiter.id)).all()


def remove(waiter_id: int, who: str) -> None:
    with transaction():
        if (waiter := db.session.get(Waiter, waiter_id)) and advance(waiter, WaitState.CLOSED):
            timeline.note(who, f"Took a party off the waitlist of {waiter.date.ref}")


def make_offers() -> None:
    fits = sa.and_(
        Waiter.state == WaitState.WAITING, Waiter.seats <= ClassDate.capacity - ClassDate.taken
    )
    first = sa.select(Waiter).join(Waiter.date).where(fits).order_by(Waiter.id).limit(1)
    passed_over: list[int] = []
    while waiter := db.session.scalar(first.where(Waiter.date_id.not_in(passed_over))):
        date_id = waiter.date_id
        if not _offer(waiter):
            passed_over.append(date_id)


def _offer(waiter: Waiter) -> bool:
    """False if someone else is changing this date, and it is best left until the next round."""

    def mark_offered(order: Order) -> None:
        db.session.flush()
        if not advance(waiter, WaitState.OFFERED, order_id=order.id):
            raise OrderClosed
        jobs.enqueue(JobKind.MAIL_LINK, order.id, order)

    until = min(clock.now() + _OFFER_LASTS, waiter.date.closes_at)
    item = Item(date=waiter.date.ref, seats=waiter.seats)
    buyer = Buyer(waiter.email, Channel.LINK, waiter.name, waiter.country, is_offer=True)
    try:
        priced = quotes.price(Cart([item], waiter.country, offered_until=until))
    except (SoldOut, NotFound, Invalid):  # it is past its cut-off, cancelled or off sale
        with transaction():
            if advance(waiter, WaitState.CLOSED) and waiter.date.cancelled_at:
                jobs.enqueue(JobKind.MAIL_WAIT_OVER, waiter.id, occasion=str(waiter.date_id))
        return True
    try:
        place(priced, buyer, timeline.SWEEP, then=mark_offered)
    except (SoldOut, OrderClosed):
        return False
    return True
