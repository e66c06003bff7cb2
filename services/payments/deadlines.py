"""What happens when an order's hold ends, and when its time to pay runs out."""

from collections.abc import Callable, Collection, Iterable
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Line, Order, Seat
from models.database import db
from models.orders import Channel
from models.states import UNPAID, AttemptState, OrderState, SeatState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import Invalid, OrderClosed, UpstreamError, UpstreamUnreachable
from rules.verdict import Reason
from services import timeline
from services.catalogue import catalogue, dates
from services.context import settings
from services.locks import LockedOrder, lock
from services.orders import attempts, orders
from services.payments import sessions
from services.payments.settle import settle

# How long seats stay held past their time while Stripe cannot say whether they were paid for.
_PATIENCE = timedelta(minutes=2)
_RETRY = timedelta(seconds=20)
_LONGEST_RETRY = timedelta(hours=2)

_LINK_EXTENSION = timedelta(hours=24)


class Timekeeper:
    """Acts on one round of deadlines. Once Stripe is unreachable, the round stops calling it."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._stripe_answers = True

    def act_on(self, order: Order) -> None:
        if order.state is OrderState.PENDING and order.has_seats:
            self.end_hold(order)
        # A renewal is left to its membership's step, which first looks for a payment at Stripe.
        if order.state in UNPAID and order.closes_at <= clock.now() and not order.is_unpaid_renewal:
            self._close(order)
        with lock(order) as locked:
            _schedule(locked)

    def end_hold(self, order: Order) -> None:
        if clock.now() < order.hold_until:
            return
        if not self._ask_stripe(order) and clock.now() < order.hold_until + _PATIENCE:
            return
        with lock(order) as locked:
            # Staff may have extended the hold while Stripe was being asked.
            if order.hold_until <= clock.now() and not order.awaits_bank:
                orders.lapse(locked, self._actor)
                if order.active_attempt and order.active_attempt.state is AttemptState.CREATING:
                    attempts.withdraw_active(locked, self._actor)

    def _ask_stripe(self, order: Order) -> bool:
        """Settle its page, in case that has just been paid. False if Stripe could not say."""
        attempt = order.active_attempt
        if attempt is None or not attempt.reached_stripe:
            return True
        return self._try(lambda: settle(attempt, self._actor))

    def _try(self, call_stripe: Callable[[], object]) -> bool:
        """False if the call failed, or was skipped because Stripe is unreachable."""
        if not self._stripe_answers:
            return False
        try:
            call_stripe()
        except UpstreamError as error:
            self._stripe_answers = not isinstance(error, UpstreamUnreachable)
            return False
        return True

    def _close(self, order: Order) -> None:
        """Cancel the order, but only once Stripe confirms that its page can take no money."""
        self._try(lambda: sessions.close_page(order, self._actor))
        with lock(order) as locked:
            if order.state in UNPAID and order.active_attempt is None:
                orders.cancel(locked, Reason.EXPIRED, self._actor)


def end_overdue_holds(date_ids: Collection[int], actor: Actor) -> Iterable[Order]:
    """Each step of the iterator ends one overdue hold on these dates, the oldest first."""
    holders = sa.select(Line.order_id).join(Line.seats)
    holders = holders.where(Seat.date_id.in_(date_ids), Seat.state == SeatState.HELD)
    overdue = sa.select(Order).where(Order.id.in_(holders), dates.hold_is_overdue())
    timekeeper = Timekeeper(actor)
    for order in db.session.scalars(overdue.order_by(Order.hold_until)).all():
        timekeeper.end_hold(order)
        yield order


def _schedule(order: LockedOrder) -> None:
    """Set when the sweep next looks at the order."""
    if order.state not in UNPAID:
        return
    now = clock.now()
    holding = order.state is OrderState.PENDING and order.has_seats
    deadline = order.hold_until if holding else order.closes_at
    # Past the deadline, Stripe or a bank is keeping us waiting: the gap grows with the wait.
    retry = now + min(max(_RETRY, now - deadline), _LONGEST_RETRY)
    if holding and now < deadline + _PATIENCE:
        retry = min(retry, deadline + _PATIENCE)
    order.next_check_at = deadline if now < deadline else retry


def extend_hold(order: Order, actor: Actor) -> None:
    orders.require_not_a_renewal(order)
    is_link = order.channel is Channel.LINK
    more = _LINK_EXTENSION if is_link else timedelta(seconds=settings().hold_seconds)
    with lock(order) as locked:
        if order.state is not OrderState.PENDING:
            raise OrderClosed("That hold has already ended.")
        extended = max(order.hold_until, clock.now()) + more
        until = min([extended, *(seat.date.starts_at for seat in order.seats)])
        if until <= order.hold_until:
            raise Invalid("A hold cannot last past the start of its class.")
        order.hold_until = order.next_check_at = until
        order.closes_at = max(
            order.closes_at, until + timedelta(seconds=settings().page_grace_seconds)
        )
        timeline.record(
            locked, TimelineKind.HOLD_EXTENDED, actor, f"until {catalogue.current().when(until)}"
        )
