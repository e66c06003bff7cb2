"""An order's history: what happened, when, and who did it."""

from gateways import clock
from models import Order, TimelineEntry
from models.database import db
from models.orders import Happening

BUYER, WEBHOOK, SWEEP, WORKER = "buyer", "webhook", "sweep", "worker"


def record(order: Order, what: Happening, who: str, detail: str = "") -> None:
    """Needs a locked order."""
    db.session.add(TimelineEntry(order=order, at=clock.now(), what=what, who=who, detail=detail))


def note(who: str, detail: str) -> None:
    """Needs a transaction. For what staff do to the shop itself."""
    db.session.add(
        TimelineEntry(at=clock.now(), what=Happening.STAFF_ACTION, who=who, detail=detail)
    )
