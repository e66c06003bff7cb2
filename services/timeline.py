"""An order's history: what happened, when, and who did it."""

from gateways import clock
from models import Order, TimelineEntry
from models.database import db
from models.timeline import TimelineKind
from rules.actors import Actor
from services.locks import LockedOrder


def record(order: LockedOrder, what: TimelineKind, actor: Actor, detail: str = "") -> None:
    _add(order, what, actor, detail)


def note(actor: Actor, detail: str) -> None:
    """Needs a transaction. For what staff do to the shop itself."""
    _add(None, TimelineKind.STAFF_ACTION, actor, detail)


def _add(order: Order | None, what: TimelineKind, actor: Actor, detail: str) -> None:
    entry = TimelineEntry(order=order, at=clock.now(), what=what, detail=detail)
    entry.who, entry.by_staff = actor.name, actor.acts_for_the_shop
    db.session.add(entry)
