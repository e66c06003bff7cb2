"""Write a new order: freeze its quote, hold its seats and reserve its code, all or nothing."""

import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from gateways import clock
from models import Line, Order
from models.orders import Channel
from models.states import UNPAID, OrderState, SeatState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.billing import Billing
from rules.codes import random_code
from rules.consent import Consent
from rules.errors import OrderClosed
from rules.items import Unit
from rules.language import gettext, speaking
from rules.money import show
from rules.verdict import Reason
from services import locks, timeline
from services.context import accounts, settings
from services.grants import balances, codes, kinds, member_seats, seats
from services.locks import LockedOrder
from services.orders import consents, fair_share, first_timers, new_lines, orders
from services.orders.quotes import Priced

# An order that reserves nothing lasts almost as long as Stripe keeps its page open.
_LIFE_WITHOUT_A_HOLD = timedelta(hours=22)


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
    utm_source: str | None = None
    utm_campaign: str | None = None
    is_offer: bool = False
    previous_id: int | None = None
    membership_id: int | None = None
    period_starts_at: datetime | None = None
    period_ends_at: datetime | None = None
    billing: Billing | None = None
    language: str | None = None
    consents: Sequence[Consent] = ()


def place(
    priced: Priced,
    buyer: Buyer,
    actor: Actor,
    replacing: LockedOrder | None,
    then: Callable[[LockedOrder], None],
) -> LockedOrder:
    """Write the order and reserve all that it needs. Needs a transaction.

    If this raises, the caller must roll back.
    """
    consents.keep_texts(buyer.consents)
    claims = _cancel_replaced(replacing, priced, actor) if replacing else {}
    order = _write_order(priced, buyer, actor, replacing)
    lines = new_lines.write(order, priced)
    then(order)
    # This comes last because it locks the dates, and every other buyer of them then waits.
    _reserve(order, priced, lines, claims)
    return order


def _cancel_replaced(old: LockedOrder, priced: Priced, actor: Actor) -> dict[int, int]:
    """Returns how many seats it held on each date. The new order has those before the waitlist."""
    if old.state is OrderState.CANCELLED:
        return {}
    if old.state not in UNPAID or old.awaits_bank:
        raise OrderClosed(gettext("Your earlier checkout has just been paid."))
    new_dates = [date.id for date in priced.dates]
    seats.lock_dates([*new_dates, *(seat.date_id for seat in old.seats)])
    # An overdue hold no longer comes before the waitlist.
    held = Counter(
        seat.date_id
        for seat in old.seats
        if seat.state is SeatState.HELD and clock.now() < old.hold_until
    )
    orders.cancel(old, Reason.REPLACED, actor)
    return held


def _write_order(
    priced: Priced, buyer: Buyer, actor: Actor, replacing: Order | None
) -> LockedOrder:
    quote, now = priced.quote, clock.now()
    fair_share.limit_held_seats(buyer.network_digest, quote.seats)
    date_ids = [date.id for date in priced.dates]
    at_latest = None
    if buyer.previous_id:
        at_latest = fair_share.end_of_earlier_hold(buyer.browser, replacing, date_ids)
    hold_until, closes_at = _deadlines(priced, buyer.channel, now, at_latest)
    is_converted = quote.currency != priced.shop.currency
    order = locks.insert_order(
        **vars(buyer) | {"consents": list(buyer.consents)},
        public_id=random_code(5, 5),
        token=secrets.token_urlsafe(24),
        state=OrderState.PENDING,
        live=accounts().live or buyer.channel is Channel.STAFF,
        is_walk_in=priced.cart.walk_in,
        current_for=buyer.browser,
        region=quote.region.slug,
        currency=quote.currency,
        rate=str(quote.region.rate) if is_converted else None,
        rate_base=priced.shop.currency if is_converted else None,
        total=quote.total,
        fingerprint=quote.fingerprint,
        code=quote.code,
        uses_credits=bool(priced.cart.credits_of and quote.by_credit),
        gift_card=quote.gift_card,
        gift_amount=quote.gift_amount,
        card_countries=list(quote.card_countries),
        methods=quote.methods,
        has_seats=bool(quote.seats),
        cancel_hours=priced.shop.cancel_hours,
        cancel_gives=priced.shop.cancel_gives,
        created_at=now,
        hold_until=hold_until,
        closes_at=closes_at,
        next_check_at=hold_until if quote.seats else closes_at,
    )
    with speaking(None):
        timeline.record(order, TimelineKind.PLACED, actor, show(quote.total, quote.currency))
    return order


def _reserve(
    order: LockedOrder, priced: Priced, lines: Mapping[Unit, Line], claims: dict[int, int]
) -> None:
    """Take the order's seats, code, credits and gift money, in the sequence that locks require."""
    quote, cart = priced.quote, priced.cart
    skips_waitlist = cart.by_staff or cart.offered_until
    kinds.reserve(order, None if skips_waitlist else claims)
    fair_share.limit_free_seats(order, order.seats)
    if not cart.by_staff:
        first_timers.claim(order, quote)
    is_code_for_credits = any(each.code for each in quote.by_credit.values())
    if quote.code and not is_code_for_credits:
        codes.reserve(order, quote.code)
    packs = {lines[seat]: it.balance_id for seat, it in quote.by_credit.items() if it.balance_id}
    if packs and quote.gift_card:
        balances.lock_for_drawing(order, packs.values())
    if packs:
        balances.draw(order, packs)
    if quote.gift_card:
        balances.draw_money(order)
    member_seats.claim(order, order.lines)


def _deadlines(
    priced: Priced, channel: Channel, now: datetime, at_latest: datetime | None
) -> tuple[datetime, datetime]:
    """When the hold ends, and when the order is cancelled if it is still unpaid."""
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
    quote = priced.quote
    is_limited = any(
        it.variant.limit is not None or it.product.first_time_only for it in quote.units
    )
    reserves_something = quote.seats or quote.code or quote.gift_card or is_limited
    return hold_until, hold_until + grace if reserves_something else now + _LIFE_WITHOUT_A_HOLD
