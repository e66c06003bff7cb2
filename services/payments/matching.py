"""Money that went back at Stripe names no line. This finds its lines, or leaves that to staff."""

from collections.abc import Sequence

from models import Line, Order
from models.states import OrderState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.money import show
from services import timeline
from services.locks import LockedOrder, lock
from services.payments import refunds, voiding


def match(order: LockedOrder, actor: Actor) -> None:
    """After any change to what has gone back of a sale. Its belongings must be locked too."""
    gone = sum(tender.gone for tender in order.tenders)
    if order.surplus < 0:
        _owe_what_came_back(order, actor)
    elif order.surplus and gone >= order.total:
        _end(order, order.lines, actor)
    elif not any(line.is_valid for line in order.lines):
        for line in order.lines:
            if line.is_exchanged and 0 < line.unreturned <= gone - order.matched:
                _end(order, [line], actor)
    order.unmatched = min(order.surplus, order.total - order.matched)


def accept_as_goodwill(order: Order, amount_seen: int, actor: Actor) -> bool:
    """Nothing ends, but less can go back later. False if it has changed since staff saw it."""
    with lock(order) as locked:
        if order.unmatched != amount_seen:
            return not order.unmatched
        for line in sorted(order.lines, key=lambda line: (not line.is_valid, -line.id)):
            share = min(order.unmatched, line.unreturned)
            line.goodwill, order.unmatched = line.goodwill + share, order.unmatched - share
        if amount_seen:
            detail = f"Took {show(amount_seen, order.currency)} to be goodwill"
            timeline.record(locked, TimelineKind.STAFF_ACTION, actor, detail)
    return True


def news_of(order: Order) -> str:
    how = "lost in a dispute" if order.lost else "refunded in Stripe's dashboard"
    what = "seats or products" if order.state is OrderState.PAID else "credits"
    return f"{show(order.unmatched, order.currency)} was {how}. Say which {what} it was for."


def _end(order: LockedOrder, lines: Sequence[Line], actor: Actor) -> None:
    for line in lines:
        line.refunded += line.unreturned
    voiding.void_utterly(order, lines, actor)


def _owe_what_came_back(order: LockedOrder, actor: Actor) -> None:
    """A lost dispute has been won. What it had ended stays ended, so its price is the buyer's."""
    for line in order.lines:
        if line.is_valid or line.is_exchanged:
            line.goodwill -= min(line.goodwill, -order.surplus)
    if order.surplus and order.stripe_tender:
        refunds.owe(order, order.stripe_tender, -order.surplus, actor)
