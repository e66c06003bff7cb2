"""Match money that went back at Stripe to an order's lines, or leave that to staff.

A refund made in Stripe's dashboard, or a lost dispute, does not say what it was for.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from models import Line, Order
from models.states import OrderState, RefundState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.money import show, spread, unit_of
from services import timeline
from services.grants import kinds
from services.locks import lock
from services.orders.orders import FullyLockedOrder
from services.payments import ledger, refunds, voiding


def match(order: FullyLockedOrder, actor: Actor) -> None:
    """Call this after any change to how much of a sale has gone back."""
    gone = sum(tender.gone for tender in order.tenders)
    if order.surplus < 0:
        _account_for_what_came_back(order, actor)
    elif order.surplus and gone >= order.total:
        _end(order, order.lines, actor)
    elif not any(line.is_valid for line in order.lines):
        for line in order.lines:
            if line.is_exchanged and 0 < line.unreturned <= gone - order.matched:
                _end(order, [line], actor)
    order.unmatched = min(order.surplus, order.total - order.matched)
    kinds.review_payment(order)


def accept_as_goodwill(order: Order, amount_seen: int, actor: Actor) -> bool:
    """Treat the unmatched money as goodwill: every line stays valid, with less left to refund.

    False if the amount has changed since staff saw it.
    """
    with lock(order) as locked:
        if order.unmatched != amount_seen:
            return not order.unmatched
        _give_as_goodwill(order)
        if amount_seen:
            detail = f"Took {show(amount_seen, order.currency)} to be goodwill"
            timeline.record(locked, TimelineKind.STAFF_ACTION, actor, detail)
            ledger.catch_up(locked)
    return True


def _give_as_goodwill(order: Order) -> None:
    """Share it among the tax rates in proportion, so that its tax is that of the whole order.

    Within a rate it goes to the last lines first, so that as many seats as possible keep their
    whole price.
    """
    ranked = sorted(order.lines, key=lambda it: (_rank(it), -it.id))
    for _, of_one_rank in groupby(ranked, _rank):
        by_rate = defaultdict(list)
        for line in of_one_rank:
            by_rate[line.tax_rate].append(line)
        room = {rate: sum(line.unreturned for line in lines) for rate, lines in by_rate.items()}
        amount = min(order.unmatched, sum(room.values()))
        unit = unit_of(order.currency, amount, *room.values())
        shares = spread(amount, list(room.values()), unit)
        for lines, share in zip(by_rate.values(), shares, strict=True):
            for line in lines:
                given = min(share, line.unreturned)
                line.goodwill += given
                share -= given
        order.unmatched -= amount


def _rank(line: Line) -> tuple[bool, bool]:
    """Valid lines take goodwill before those that have ended, and gift cards take it last."""
    return line.product.kind.is_money, not line.is_valid


def news_of(order: Order) -> str:
    how = "lost in a dispute" if order.lost else "refunded in Stripe's dashboard"
    if any(not each.public_id and each.is_owed for each in order.refunds):
        how = "meant to be refunded in Stripe's dashboard"
    if order.state is OrderState.PAID:
        task = "Say which part of the order it was for."
    elif any(map(kinds.refundable, order.lines)):
        task = "Say which credits it was for."
    else:
        task = "It was for credits or gift money that had been used, so nothing is left to end."
    return f"{show(order.unmatched, order.currency)} was {how}. {task}"


def _end(order: FullyLockedOrder, lines: Sequence[Line], actor: Actor) -> None:
    for line in lines:
        line.refunded += line.unreturned
    voiding.void_and_close_balances(order, lines, actor)


def _account_for_what_came_back(order: FullyLockedOrder, actor: Actor) -> None:
    """A lost dispute has been won after all.

    Any goodwill that stood for the loss is undone. Lines that it ended stay ended, and staff decide
    whether to refund them, since only they know whether the buyer had the use of them.
    """
    needed = (each for each in order.refunds if each.state is not RefundState.UNNEEDED)
    from_dashboard = sum(each.amount for each in needed if not each.public_id)
    for_losses = max(0, sum(line.goodwill for line in order.lines) - from_dashboard)
    for line in order.lines:
        if line.is_valid or line.is_exchanged:
            undone = min(line.goodwill, for_losses, -order.surplus)
            line.goodwill -= undone
            for_losses -= undone
    for tender in sorted(order.tenders, key=lambda tender: tender.is_gift_card):
        if (amount := min(-order.surplus, tender.refundable)) > 0:
            refunds.put_to_staff(order, tender, amount, actor)
