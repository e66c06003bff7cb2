"""An order's history: what happened, when, and who did it."""

from gateways import clock
from models import Order, TimelineEntry
from models.database import db
from models.orders import Happening

BUYER, WEBHOOK, SWEEP, WORKER = "buyer", "webhook", "sweep", "worker"


def record(order: Order, what: Happening, who: str, detail: str = "") -> None:
    """Needs a locked order."""
    db.session.add(TimelineEntry(order=order, at=clock.now(), what=what, who=who, detail=detail))
