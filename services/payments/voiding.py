"""End what an order gave. Passes stop working, seats go back, and access ends."""

from collections.abc import Sequence

from models import Line
from models.states import OrderState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from services import timeline
from services.catalogue import catalogue
from services.grants import balances, kinds
from services.orders import app_events
from services.orders.orders import FullyLockedOrder


def void(order: FullyLockedOrder, lines: Sequence[Line], actor: Actor) -> None:
    ending = [line for line in lines if line.is_valid]
    for line in lines:
        if line.is_valid or line.is_exchanged:
            what = f"{line.title(catalogue.current())} {line.pass_code or ''}".strip()
            detail = what if line.is_valid else f"The credit for {what}"
            timeline.record(order, TimelineKind.VOIDED, actor, detail)
    kinds.revoke(order, lines)
    balances.restore(order, ending)
    if ending:
        if not any(line.is_valid for line in order.lines):
            advance(order, OrderState.REFUNDED)
        app_events.announce("order.refunded", order)


def void_and_close_balances(order: FullyLockedOrder, lines: Sequence[Line], actor: Actor) -> None:
    """For lines whose money has all gone back, so that even their spent credits are taken back."""
    for line in lines:
        if line.balance:
            balances.close(order, line.balance)
    void(order, lines, actor)
