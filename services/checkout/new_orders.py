"""Place a new order, and make the sale at once if nothing is to be paid through Stripe."""

from collections import Counter
from collections.abc import Callable, Iterator

from models import ClassDate, Order
from models.database import db, transaction
from models.orders import Channel
from models.states import SeatState
from rules.actors import Actor
from rules.errors import SoldOut
from rules.language import gettext, ngettext
from services import locks
from services.catalogue import dates
from services.context import require_for_selling
from services.grants import seats, stock
from services.locks import LockedOrder
from services.orders import placing
from services.orders.placing import Buyer
from services.orders.quotes import Priced
from services.payments import deadlines
from services.payments.fulfil import pay_without_stripe


def create(
    priced: Priced,
    buyer: Buyer,
    actor: Actor,
    *,
    replacing: Order | None = None,
    then: Callable[[LockedOrder], None] = lambda _: None,
) -> Order:
    """Raises SoldOut if there is no room, even after ending any holds that are overdue.

    `then` runs in the order's own transaction. `replacing` is the buyer's earlier order, which is
    cancelled, or keeps its hold if anything fails.
    """
    require_for_selling()
    if replacing is None:
        _turn_away_if_full(priced)
    overdue = iter(deadlines.end_overdue_holds([date.id for date in priced.dates], actor))
    while True:
        try:
            with transaction(rereading=False):
                old = locks.take(replacing) if replacing else None
                order = placing.place(priced, buyer, actor, old, then)
                # A waitlist offer waits to be accepted, even when there is nothing to pay.
                is_free = not order.due and not priced.cart.offered_until
                if is_free or order.channel is Channel.STAFF:
                    pay_without_stripe(order, actor, priced.cart.paid_by)
                return order
        except seats.DateFull as full:
            # The worker may be stopped, so end one overdue hold here and try again.
            if next(overdue, None) is None:
                raise _sold_out(priced, full.date_id, replacing) from None
        except stock.OverLimit:
            if next(overdue, None) is None:
                raise SoldOut(
                    next(shortages(priced, replacing), gettext("That has just sold out."))
                ) from None


def shortages(priced: Priced, own_order: Order | None) -> Iterator[str]:
    """A sentence for each limited variant that has too few left for this quote."""
    wanted: stock.Wanted = Counter(
        (unit.variant.row_id or 0, priced.dates_by_ref[unit.date][0] if unit.date else None)
        for unit in priced.quote.units
    )
    return stock.shortages(wanted, own_order)


def _turn_away_if_full(priced: Priced) -> None:
    """Refuse early, without a lock. In a rush most buyers come too late, and need not queue."""
    for ref, wanted in Counter(unit.date for unit in priced.quote.units).items():
        date = priced.dates_by_ref[ref][0] if ref else None
        if date and date.taken + wanted > date.capacity:
            now = dates.availability_of(date.ref)
            if now.free + now.overdue < wanted:
                raise _too_few(date.title(priced.shop), now.left)


def _sold_out(priced: Priced, date_id: int, replacing: Order | None) -> SoldOut:
    date = db.session.get_one(ClassDate, date_id, populate_existing=True)
    own = [s for s in replacing.seats if s.state is SeatState.HELD] if replacing else []
    left = dates.availability_of(date.ref).left + sum(seat.date_id == date_id for seat in own)
    return _too_few(date.title(priced.shop), 0 if date.cancelled_at else left)


def _too_few(title: str, left: int) -> SoldOut:
    if left <= 0:
        return SoldOut(gettext("%(name)s is sold out.", name=title))
    return SoldOut(
        ngettext(
            "%(name)s is nearly sold out: it has only %(num)d seat left.",
            "%(name)s is nearly sold out: it has only %(num)d seats left.",
            left,
            name=title,
        )
    )
