"""Waitlists. Seats that come free are offered to the first party that fits.

Until then `services.sale.seats` keeps them from the public.
"""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from gateways import clock
from models import ClassDate, Order, Waiter
from models.database import db, transaction, upsert
from models.jobs import JobKind
from models.orders import Channel
from models.states import WaitState, advance
from rules.errors import Invalid, NotFound, OrderClosed, SoldOut
from rules.quote import Item
from rules.text import count
from services import jobs, timeline
from services.sale.placing import Buyer, place
from services.shop import dates, quotes
from services.shop.quotes import Cart

_OFFER_LASTS = timedelta(hours=12)


def join(
    date: ClassDate, email: str, seats: int, name: str | None = None, country: str | None = None
) -> None:
    """Joining again changes only the size of a party. It earns no second offer."""
    date = quotes.price(Cart([Item(date=date.ref)])).dates[0]
    if seats > date.capacity:
        raise Invalid(f"This date has only {count(date.capacity, 'seat')} in all.")
    if seats <= dates.availability_of(date.ref).left:
        raise Invalid("There is room for that many now, so there is no need to wait.")
    party = upsert(Waiter).values(
        date_id=date.id,
        email=email,
        name=name,
        country=country,
        seats=seats,
        state=WaitState.WAITING,
        created_at=clock.now(),
    )
    with transaction():
        db.session.execute(
            party.on_conflict_do_update(
                index_elements=["date_id", "email"],
                set_={"seats": seats},
                where=Waiter.state == WaitState.WAITING,
            )
        )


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
