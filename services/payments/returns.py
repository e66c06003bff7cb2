"""Take lines back, for money or for credit, at what is left of the price that was really paid."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from models import Line, Order, Payment, Seat
from models.jobs import JobKind
from models.states import SOLD
from models.timeline import TimelineKind
from rules.actors import Actor, ActorKind
from rules.errors import Invalid, OrderClosed, QuoteChanged
from rules.language import gettext, speaking
from rules.money import smallest_amount, spread
from services import jobs, timeline
from services.catalogue import catalogue
from services.grants import balances, gift_cards, kinds, seats
from services.grants.credits import CREDITS
from services.orders import orders
from services.orders.orders import FullyLockedOrder
from services.payments import ledger, matching, refunds, voiding


@dataclass(frozen=True)
class Return:
    """What would happen. A preview shows it, and `carry_out` does it."""

    ending: Sequence[Line]
    exchanged: list[Line]  # the ending lines that become a credit
    course_seats: Sequence[Seat]  # single dates that are taken out of a course
    money: dict[Line, int]
    to_send: int  # that money, less what has gone back at Stripe already
    by_tender: dict[Payment, int]  # which payments `to_send` goes back to

    @property
    def to_gift_card(self) -> int:
        return sum(amount for tender, amount in self.by_tender.items() if tender.is_gift_card)

    @property
    def is_stuck(self) -> bool:
        """Whether some of it is due to a gift card that cannot take it, so staff must repay it."""
        cards = (gift_cards.that_paid(it.order) for it in self.by_tender if it.is_gift_card)
        return any(card and not balances.takes_refunds(card) for card in cards)

    @property
    def credits(self) -> int:
        return sum(line.by_credit or line in self.exchanged for line in self.ending)


def plan(
    order: Order,
    lines: Sequence[Line],
    *,
    as_credit: bool,
    course_seats: Sequence[Seat] = (),
    in_part: Mapping[Line, int] | None = None,
) -> Return:
    """Work out a return, and change nothing. `in_part` has amounts for lines that stay valid.

    Money that has already gone back at Stripe is counted against the first lines. A credit is worth
    a whole seat, so a seat becomes one only if the shop still has its whole price.
    """
    money = {seat.line: _share_of(seat) for seat in course_seats} | dict(in_part or {})
    lines = _with_their_families(order, lines)
    exchanged = []
    gone = max(0, order.surplus)
    for line in lines:
        left = kinds.refundable(line)
        is_whole = 0 < left == line.amount and gone <= sum(money.values())
        if as_credit and is_whole and line.is_valid and line.is_single_seat:
            exchanged.append(line)
        else:
            money[line] = left
    to_send = max(0, sum(money.values()) - gone)
    return Return(lines, exchanged, course_seats, money, to_send, _by_tender(order, to_send))


def _with_their_families(order: Order, lines: Sequence[Line]) -> list[Line]:
    """Add-ons and parts end with their parent, and a bundle ends with its last part."""
    ending = {line.id for line in lines}
    valid = [line for line in order.lines if line.is_valid]
    ending |= {line.id for line in valid if line.parent_id in ending}
    parts = [line for line in valid if line.parent_id and not (line.is_add_on or line.is_included)]
    goes_on = {part.parent_id for part in parts if part.id not in ending}
    ending |= {part.parent_id or 0 for part in parts if part.parent_id not in goes_on}
    return [line for line in order.lines_by_family if line.id in ending]


def _by_tender(order: Order, money: int) -> dict[Payment, int]:
    """Share the money among the order's tenders, filling a gift card's first."""
    shares = {}
    for tender in sorted(order.tenders, key=lambda tender: not tender.is_gift_card):
        if amount := min(money, tender.refundable):
            shares[tender], money = amount, money - amount
    return shares


def returnable(order: Order, actor: Actor) -> list[Line]:
    """The valid lines. While money is unmatched, staff can also take back a seat's credit."""
    credits_too = order.unmatched and actor.kind is ActorKind.STAFF
    return [
        line for line in order.lines if line.is_valid or (credits_too and kinds.refundable(line))
    ]


def refund(
    order: Order,
    line_ids: Collection[int] | None,
    actor: Actor,
    *,
    expected: int | None = None,
    as_credit: bool = False,
    provided: Callable[[], None] = lambda: None,
) -> Return:
    """Refund these lines, or with None all that are valid. Lines refunded before are passed over.

    `provided` runs under the order's lock, and may raise to refuse.
    """
    with orders.lock_fully(order) as locked:
        provided()
        if order.state not in SOLD:
            raise OrderClosed(gettext("Only a paid order can be refunded."))
        lines = [
            line
            for line in returnable(order, actor)
            if (line.is_valid if line_ids is None else line.id in line_ids)
        ]
        planned = plan(order, lines, as_credit=as_credit)
        if lines:
            _require_possible(order, planned.ending)
            if expected not in (None, plan(order, lines, as_credit=False).to_send):
                raise QuoteChanged(
                    "The amount has changed since this preview. Please check it again."
                )
            carry_out(locked, planned, actor)
    return planned


def require_no_open_dispute(order: Order) -> None:
    if order.awaits_dispute:
        raise Invalid(gettext("Stripe allows no refund while a payment is disputed."))


@speaking(None)  # the timeline is in English
def carry_out(
    order: FullyLockedOrder, planned: Return, actor: Actor, *, quiet: bool = False
) -> None:
    """Refund the money, end the lines, give back any credits, and queue the emails.

    `quiet` means that the caller sends an email of its own.
    """
    for line, amount in planned.money.items():
        line.refunded += amount
    line_ids = [line.id for line in planned.money]
    for tender, amount in planned.by_tender.items():
        refunds.request(order, tender, amount, actor, line_ids=line_ids, quiet=quiet)
    seats.release(order, planned.course_seats)
    voiding.void(order, planned.ending, actor)
    for line in planned.exchanged:
        CREDITS.give_for_seat(order, line)
        timeline.record(order, TimelineKind.CREDITED, actor, line.title(catalogue.current()))
    credited = [line for line in planned.ending if line.by_credit or line in planned.exchanged]
    if credited and not quiet:
        tell_of_credits(order, credited)
    untold = [line.id for line in planned.money if not line.by_credit]
    if untold and not (planned.to_send or quiet):  # there will be no refund email to tell them
        ended = {"lines": untold}
        jobs.enqueue(
            JobKind.MAIL_ENDED, order.id, order, occasion=str(order.version), details=ended
        )
    matching.match(order, actor)
    ledger.catch_up(order)


def tell_of_credits(
    order: FullyLockedOrder, lines: Sequence[Line], *, released: bool = False
) -> None:
    """One email for these seats. A second call for the same ones does nothing."""
    ids = sorted(line.id for line in lines)
    jobs.enqueue(JobKind.MAIL_CREDIT, ids[0], order, details={"lines": ids, "released": released})


def _require_possible(order: Order, lines: Sequence[Line]) -> None:
    require_no_open_dispute(order)
    if any(balances.checkouts_drawing_on(line.balance.id) for line in lines if line.balance):
        raise Invalid(
            "Some of these credits, or of this gift card, are in a checkout. Refund them when "
            "that has ended."
        )


def _share_of(seat: Seat) -> int:
    """What one date of a course is worth: an even share of what is left of its price."""
    line = seat.line
    evenly = [1] * len(line.booked_seats)
    return spread(kinds.refundable(line), evenly, smallest_amount(line.order.currency))[0]
