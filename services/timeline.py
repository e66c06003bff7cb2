"""An order's history: what happened, when, and who did it.

It is for staff, so it is in English. Code that a buyer's request can reach must word its details
inside `speaking(None)`.
"""

from gateways import clock
from models import TimelineEntry
from models.inserts import insert_unread
from models.timeline import TimelineKind
from rules.actors import Actor
from services.locks import LockedOrder


def record(order: LockedOrder, what: TimelineKind, actor: Actor, detail: str = "") -> None:
    _add(order.id, what, actor, detail)
    vars(order).pop("timeline", None)  # if it has been read, it is read again


def note(actor: Actor, detail: str) -> None:
    """Needs a transaction. For what staff do to the shop itself."""
    _add(None, TimelineKind.STAFF_ACTION, actor, detail)


def _add(order_id: int | None, what: TimelineKind, actor: Actor, detail: str) -> None:
    by = {"who": actor.name, "by_staff": actor.acts_for_the_shop}
    insert_unread(TimelineEntry, order_id=order_id, at=clock.now(), what=what, detail=detail, **by)
