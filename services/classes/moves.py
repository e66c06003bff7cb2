"""Move a seat to another date, or let its buyer cancel it."""

from datetime import datetime, timedelta

from gateways import clock
from models import ClassDate, Line
from models.jobs import JobKind
from models.timeline import TimelineKind
from rules.actors import BUYER, Actor
from rules.errors import Invalid, OrderClosed, SoldOut
from rules.language import gettext, speaking
from services import jobs, limits, timeline
from services.catalogue import catalogue, dates
from services.catalogue.dates import Availability
from services.classes import rosters
from services.grants import member_seats, seats, stock
from services.locks import lock
from services.orders import fair_share
from services.payments import returns


def _window_ends(line: Line) -> datetime | None:
    """Until when its buyer may move or cancel it, by the terms shown when they paid."""
    hours, booked = line.order.cancel_hours, line.booked_seats
    return (
        booked[0].date.starts_at - timedelta(hours=hours) if hours is not None and booked else None
    )


def is_in_window(line: Line) -> bool:
    ends = _window_ends(line)
    return ends is not None and clock.now() < ends and not rosters.has_come(line)


def choices(line: Line, *, unlisted_too: bool = False) -> list[Availability]:
    if not (line.is_single_seat and line.date):
        return []
    others = ClassDate.product_id == line.product_id, ClassDate.id != line.date.id
    found = dates.upcoming(*others, unlisted_too=unlisted_too)
    if not line.membership_id:
        return found
    paid_for = member_seats.dates_to_move_to(line, (date.ref for date in found))
    return [date for date in found if date.ref in paid_for]


def move(line: Line, to: ClassDate, actor: Actor) -> None:
    """The pass stays the same. Staff may move outside the window, and ahead of the waitlist."""
    order, by_buyer = line.order, actor.is_buyer
    # Each move emails an unproven address.
    if by_buyer and not order.total and not line.list_amount:
        limits.spend(limits.MOVES_OF_A_FREE_SEAT.on(str(line.id)))
    with lock(order) as locked:
        seats.lock_dates([to.id, *(seat.date_id for seat in line.seats)])
        if line.date is to:
            return
        _check(line, to, by_buyer)
        [seat] = line.seats
        with speaking(None):  # for the timeline
            was = line.title(catalogue.current())
        try:
            seats.transfer(locked, seat, to, after_waitlist=by_buyer)
        except seats.DateFull:
            raise SoldOut(gettext("That date is full.")) from None
        stock.require_within_limits(locked, [line])
        member_seats.claim(locked, [line])
        if by_buyer:
            fair_share.limit_free_seats(order, [seat])
        timeline.record(
            locked, TimelineKind.MOVED, actor, f"{line.pass_code} from {was} to {to.ref}"
        )
        jobs.enqueue(
            JobKind.MAIL_MOVED,
            line.id,
            order,
            occasion=str(order.version),
            details={"to": to.id},
        )


def cancel_own(line: Line) -> None:
    def still_allowed() -> None:
        if line.is_valid and not is_in_window(line):
            raise OrderClosed(gettext("It is too late to cancel this seat yourself."))

    returns.refund(
        line.order,
        [line.id],
        BUYER,
        as_credit=line.order.cancel_gives == "credit",
        provided=still_allowed,
    )


def _check(line: Line, to: ClassDate, by_buyer: bool) -> None:
    if not line.is_valid or not line.date or line.date.cancelled_at:
        raise OrderClosed(gettext("That seat is no longer valid."))
    if not line.is_single_seat or to.product_id != line.product_id:
        raise Invalid(gettext("A seat can move only to another date of the same class."))
    if rosters.has_come(line):
        raise OrderClosed(gettext("That seat has been used. Undo its admission first."))
    if by_buyer and not is_in_window(line):
        raise OrderClosed(gettext("It is too late to move this seat yourself."))
    if to.is_off(clock.now()) or (by_buyer and (to.unlisted or to.closes_at <= clock.now())):
        raise SoldOut(gettext("That date can no longer be booked."))
