"""Limit how many seats one visitor can hold or book for free, and for how long."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Line, Order, Seat, WaitlistEntry
from models.database import db
from models.orders import Channel, other_than
from models.states import OrderState, SeatState, WaitlistState
from rules.emails import mailbox_of
from rules.errors import Throttled, TooManyHolds, UnconfirmedEmail
from rules.language import gettext, lazy_gettext, ngettext
from rules.quote import Quote
from rules.verdict import Reason
from services import limits
from services.context import settings
from services.limits import Asker

_FREE_SEATS_UNCONFIRMED = 4
_WEEK_IN_MINUTES = 7 * 24 * 60
_NETWORK_HAS_ITS_SHARE = lazy_gettext(
    "Many free seats on this date have gone to your network. To have more, please write to us."
)
# A seat that a code or a credit pays for is not free here, since those have their own limits.
_IS_FREE_SEAT = sa.and_(
    Line.list_amount == 0,
    sa.or_(Order.channel == Channel.SHOP, Order.is_offer),
    Seat.state.in_([SeatState.HELD, SeatState.CONFIRMED]),
)

_HOLD_RUNS_ON = Order.hold_until > sa.bindparam("now")
_HELD = (
    sa.select(sa.func.count(Seat.line_id.distinct()))
    .join(Seat.line)
    .join(Line.order)
    .where(Order.network_digest == sa.bindparam("network"))
    .where(Order.state == OrderState.PENDING, _HOLD_RUNS_ON)
)
_END_OF_EARLIER_HOLD = (
    sa.select(sa.func.min(Order.hold_until))
    .join(Order.lines)
    .join(Line.seats)
    .where(sa.or_(Order.browser == sa.bindparam("browser"), Order.id == sa.bindparam("replacing")))
    .where(_HOLD_RUNS_ON, Seat.date_id.in_(sa.bindparam("dates")))
    .where(sa.or_(Order.reason == Reason.REPLACED, Order.reason == Reason.WITHDRAWN))
)


def limit_held_seats(network: str | None, wanted: int) -> None:
    """Cap the seats held from one network, since clearing cookies makes a new browser."""
    if not network or not wanted:
        return
    held = db.session.connection().scalars(_HELD, {"network": network, "now": clock.now()}).one()
    if held + wanted > settings().seats_per_address:
        raise TooManyHolds(
            gettext("Many seats are being held from your network. Try again in a few minutes.")
        )


def end_of_earlier_hold(
    browser: str | None, replacing: Order | None, date_ids: Collection[int]
) -> datetime | None:
    """When this browser's abandoned hold on these dates would have ended.

    A new hold ends no later, so that giving seats up and taking them again gains no time.
    """
    if not (browser and date_ids):
        return None
    theirs = {"browser": browser, "replacing": replacing.id if replacing else 0}
    asked = theirs | {"now": clock.now(), "dates": list(date_ids)}
    return db.session.connection().scalar(_END_OF_EARLIER_HOLD, asked)


def limit_unconfirmed_free_orders(
    quote: Quote, email: str, asker: Asker, own: Order | None
) -> None:
    """Raises UnconfirmedEmail if getting this for free needs a confirmed email address."""
    free = [unit for unit in quote.units if not quote.list_amounts[unit]]
    if wanted := sum(bool(unit.date) for unit in free):
        theirs = sa.or_(
            Order.email == email,
            Order.browser == asker.browser,
            Order.network_digest == asker.network,
        )
        had = (
            sa.select(sa.func.count(Line.id.distinct()))
            .join_from(Order, Line)
            .join(Line.seats)
            .join(Seat.date)
            .where(theirs, _IS_FREE_SEAT, ClassDate.starts_at > clock.now())
            .where(other_than(own))
        )
        if db.session.scalars(had).one() + wanted > _FREE_SEATS_UNCONFIRMED:
            raise UnconfirmedEmail
    if len(free) == len(quote.units):  # a free order could be used to send mail to a stranger
        try:
            limits.spend_on_mail("free order", email, asker)
        except Throttled:
            raise UnconfirmedEmail from None


def limit_free_seats(order: Order, seats: Iterable[Seat]) -> None:
    """Cap the free seats on a date for one person and for one network. Raises TooManyHolds.

    These seats must be counted on their dates already, and the dates must be locked.
    """
    free = {seat.date_id for seat in seats if not seat.line.list_amount}
    if not free or order.channel is not Channel.SHOP:
        return
    by_person: Counter[int] = Counter()
    by_network: Counter[int] = Counter()
    for date_id, email, browser, network in _free_seats_on(free):
        same_mailbox = mailbox_of(email) == mailbox_of(order.email)
        if same_mailbox or browser == order.browser:
            by_person[date_id] += 1
        if network == order.network_digest:
            by_network[date_id] += 1
    _require_one_persons_share(max(by_person.values(), default=0))
    if max(by_network.values(), default=0) > settings().free_seats_per_address:
        raise TooManyHolds(str(_NETWORK_HAS_ITS_SHARE))


def limit_free_waitlist_seats(date: ClassDate, email: str, seats: int, network: str) -> None:
    """The same caps for a waitlist. They apply on joining, because offers are made unattended."""
    waiting = sa.select(WaitlistEntry.email, WaitlistEntry.seats).where(
        WaitlistEntry.date_id == date.id, WaitlistEntry.state == WaitlistState.WAITING
    )
    parties: dict[str, int] = dict(db.session.execute(waiting).all())
    more = seats - parties.get(email, 0)
    parties[email] = seats
    mailbox = mailbox_of(email)
    waited_for = sum(size for each, size in parties.items() if mailbox_of(each) == mailbox)
    held = sum(mailbox_of(each) == mailbox for _, each, _, _ in _free_seats_on([date.id]))
    _require_one_persons_share(waited_for + held)
    share = limits.Limit("free-waits", settings().free_seats_per_address, _WEEK_IN_MINUTES)
    if not all(limits.allows(share.on(f"{date.id} {network}")) for _ in range(more)):
        raise TooManyHolds(str(_NETWORK_HAS_ITS_SHARE))


def _free_seats_on(date_ids: Collection[int]) -> Iterable[tuple[int, str, str | None, str | None]]:
    taken = sa.select(Seat.date_id, Order.email, Order.browser, Order.network_digest)
    taken = taken.join(Seat.line).join(Line.order).where(Seat.date_id.in_(date_ids), _IS_FREE_SEAT)
    return db.session.execute(taken)


def _require_one_persons_share(seats: int) -> None:
    if seats > (most := settings().free_seats_per_person):
        raise TooManyHolds(
            ngettext(
                "One person can have up to %(num)d free seat on a date.",
                "One person can have up to %(num)d free seats on a date.",
                most,
            )
        )
