"""An order's history: what happened, when, and who did it."""

from gateways import clock
from models import Order, TimelineEntry
from models.database import db
from models.orders import TimelineKind

BUYER, WEBHOOK, SWEEP, WORKER = "buyer", "webhook", "sweep", "worker"


def record(order: Order | None, what: TimelineKind, who: str, detail: str = "") -> None:
    """Needs a locked order."""
    by_staff = who not in (BUYER, WEBHOOK, SWEEP, WORKER)
    db.session.add(
        TimelineEntry(
            order=order, at=clock.now(), what=what, who=who, by_staff=by_staff, detail=detail
        )
    )


def note(who: str, detail: str) -> None:
    """Needs a transaction. For what staff do to the shop itself."""
    record(None, TimelineKind.STAFF_ACTION, who, detail)
