"""Write a new order: freeze its quote, hold its seats and reserve its code, all or nothing."""

import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gateways import clock
from models import ClassDate, Line, Order, Payment, ProductRow, Seat
from models.database import db, transaction
from models.orders import Channel, TimelineKind
from models.payments import PaymentKind
from models.states import UNPAID, OrderState, PaymentState, SeatState
from rules.codes import random_code
from rules.errors import OrderClosed, SoldOut
from rules.money import show
from rules.quote import Unit
from rules.verdict import Reason
from rules.wording import count
from services import timeline
from services.context import settings
from services.sale import codes, credits, deadlines, fair_share, orders, seats
from services.sale.fulfil import fulfil
from services.shop import catalogue, dates
from services.shop.quotes import Priced, title_of

# An order that keeps nothing from others lasts as long as its page surely does.
_UNHURRIED = timedelta(hours=22)


@dataclass(frozen=True)
class Buyer:
    """Who an order is for and how it came to us. Each field is a column of the order."""

    email: str
    channel: Channel
    name: str | None = None
    country: str | None = None
    reference: str | None = None
    success_url: str | None = None
    cancel_url: str | None = None
    browser: str | None = None
    network_digest: str | None = None
    request_key: str | None = None
    request_digest: str | None = None
    check_waived_by: str | None = None
    is_offer: bool = False


def place(
    priced: Priced,
    buyer: Buyer,
    who: str,
    *,
    replacing: Order | None = None,
    then: Callable[[Order], None] = lambda _: None,
) -> Order:
    """`then` runs in the same transaction. If anything fails, `replacing` keeps its hold."""
    settings().require_for_selling()
    if replacing is None:
        _turn_away_if_full(priced)
    overdue = iter(deadlines.end_overdue_holds([date.id for date in priced.dates], who))
    while True:
        try:
            with orders.locked(replacing) if replacing else transaction(rereading=False):
                claims = _make_way(replacing, priced, who) if replacing else {}
                order = _write(priced, buyer, who, replacing)
                then(order)
                # Last, because from here on every other buyer of these dates waits for us.
                _claim(order, priced, claims, who)
                return order
        except seats.DateFull as full:
            # A stopped worker must block no seat, so the buyer does its job.
            if next(overdue, None) is None:
                raise _sold_out(priced, full.date_id, replacing) from None


def _turn_away_if_full(priced: Priced) -> None:
    """In a rush most buyers come too late, and need not queue for the lock to hear it."""
    for ref, wanted in Counter(unit.date for unit in priced.quote.units).items():
        date = priced.dates_by_ref[ref][0] if ref else None
        if date and date.taken + wanted > date.capacity:
            now = dates.availability_of(date.ref)
            if now.free + now.overdue < wanted:
                raise _too_few(title_of(date, priced.shop), now.left)


def _make_way(old: Order, priced: Priced, who: str) -> dict[int, int]:
    """Returns how many seats it held on each date, which are this buyer's before the waitlist's."""
    if old.state is OrderState.CANCELLED:
        return {}
    if old.state not in UNPAID or old.awaits_bank:
        raise OrderClosed("Your earlier checkout has just been paid.")
    new_dates = [date.id for date in priced.dates]
    seats.lock_dates([*new_dates, *(seat.date_id for seat in old.seats)])
    # A hold that is overdue has had its turn.
    held = Counter(
        seat.date_id
        for seat in old.seats
        if seat.state is SeatState.HELD and clock.now() < old.hold_until
    )
    orders.cancel(old, Reason.REPLACED, who)
    return held


def _write(priced: Priced, buyer: Buyer, who: str, replacing: Order | None) -> Order:
    quote, now = priced.quote, clock.now()
    fair_share.require_room_to_hold(buyer.network_digest, quote.seats)
    date_ids = [date.id for date in priced.dates]
    at_latest = fair_share.end_of_earlier_hold(buyer.browser, replacing, date_ids)
    hold_until, closes_at = _deadlines(priced, buyer.channel, now, at_latest)
    products = _products(priced)
    order = Order(
        **vars(buyer),
        public_id=random_code(5, 5),
        token=secrets.token_urlsafe(24),
        state=OrderState.PENDING,
        live=settings().live or buyer.channel is Channel.STAFF,
        current_for=buyer.browser,
        region=quote.region.slug,
        currency=quote.currency,
        total=quote.total,
        fingerprint=quote.fingerprint,
        card_countries=list(quote.card_countries),
        methods=quote.methods,
        has_seats=bool(quote.seats),
        cancel_hours=priced.shop.cancel_hours,
        cancel_gives=priced.shop.cancel_gives,
        created_at=now,
        hold_until=hold_until,
        closes_at=closes_at,
        next_check_at=hold_until if quote.seats else closes_at,
        lines=[_line(unit, products[unit.product.slug], priced) for unit in quote.units],
    )
    order.attempts, order.payments, order.receipts = [], [], []  # so that none is looked for
    db.session.add(order)
    timeline.record(order, TimelineKind.PLACED, who, show(quote.total, quote.currency))
    return order


def _claim(order: Order, priced: Priced, claims: dict[int, int], who: str) -> None:
    quote, cart = priced.quote, priced.cart
    seats.hold(order.seats, None if cart.by_staff or cart.offered_until else claims)
    fair_share.require_free_seats_shared(order, order.seats)
    if quote.code:
        reserve = credits.reserve if any(unit.by_credit for unit in quote.units) else codes.reserve
        reserve(order, quote.code)
    # An offer waits to be accepted, even when there is nothing to pay.
    if (not quote.total and not cart.offered_until) or order.channel is Channel.STAFF:
        pay_without_stripe(order, who)


def _deadlines(
    priced: Priced, channel: Channel, now: datetime, at_latest: datetime | None
) -> tuple[datetime, datetime]:
    """When the hold ends, and when the order does."""
    grace = timedelta(seconds=settings().page_grace_seconds)
    if until := priced.cart.offered_until:
        return until, until + grace
    starts = [date.starts_at for date in priced.dates]
    # A link for someone at the door, or for a class that has begun, gets a checkout's short hold.
    if channel is Channel.LINK and not priced.cart.walk_in and all(start > now for start in starts):
        hold_until = min([now + timedelta(seconds=settings().link_hold_seconds), *starts])
        return hold_until, hold_until + grace
    hold_until = now + timedelta(seconds=settings().hold_seconds)
    hold_until = min(hold_until, at_latest or hold_until)
    keeps_something = priced.quote.seats or priced.quote.code
    return hold_until, hold_until + grace if keeps_something else now + _UNHURRIED


def _products(priced: Priced) -> dict[str, ProductRow]:
    dated = {date.product.slug: date.product for date in priced.dates}
    others = {unit.product.slug for unit in priced.quote.units} - dated.keys()
    return dated | {slug: catalogue.product_row(slug) for slug in others}


def _line(unit: Unit, product: ProductRow, priced: Priced) -> Line:
    booked = priced.dates_by_ref.get(unit.date or "", [])
    return Line(
        product=product,
        title=title_of(booked[0], priced.shop) if booked else unit.product.name,
        answers=dict(unit.answers),
        by_credit=unit.by_credit,
        attendee=unit.attendee,
        list_amount=unit.list_amount,
        amount=unit.amount,
        seats=[Seat(date_id=date.id, state=SeatState.HELD) for date in booked],
    )


def pay_without_stripe(order: Order, who: str) -> None:
    """Needs a locked order whose seats are held. It is free, or staff have its total in cash."""
    kind = PaymentKind.CASH if order.total else PaymentKind.FREE
    if order.total:
        order.cancel_hours = None  # money taken by hand cannot go back by itself
    if order.total and order.card_countries:
        order.check_waived_by = who
    payment = Payment(order=order, kind=kind, state=PaymentState.CAPTURED, created_at=clock.now())
    payment.amount, payment.currency = order.total, order.currency
    db.session.add(payment)
    db.session.flush()
    orders.start_settling(order, who)
    fulfil(order, who)


def _sold_out(priced: Priced, date_id: int, replacing: Order | None) -> SoldOut:
    date = db.session.get_one(ClassDate, date_id, populate_existing=True)
    own = [s for s in replacing.seats if s.state is SeatState.HELD] if replacing else []
    left = dates.availability_of(date.ref).left + sum(seat.date_id == date_id for seat in own)
    return _too_few(title_of(date, priced.shop), 0 if date.cancelled_at else left)


def _too_few(title: str, left: int) -> SoldOut:
    if left <= 0:
        return SoldOut(f"{title} is sold out.")
    return SoldOut(f"{title} is nearly sold out: it has only {count(left, 'seat')} left.")
