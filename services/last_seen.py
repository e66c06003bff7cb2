"""Signs of life from the worker and from Stripe's webhook."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import LastSeen
from models.database import db, rows_changed, transaction
from models.last_seen import mark
from services.context import context

WORKER, WEBHOOK, THIN_WEBHOOK, HEALTH = "worker", "webhook", "thin webhook", "health check"
RETENTION = "retention"
_BETWEEN_WRITES = timedelta(seconds=30)


def note(name: str, gap: timedelta = _BETWEEN_WRITES) -> bool:
    """Record the time under that name. Returns False if this process did so less than `gap` ago."""
    now, written = clock.now(), context().last_noted
    if name in written and abs(now - written[name]) < gap:
        return False
    mark(name, now)
    written[name] = now
    return True


def times() -> dict[str, datetime]:
    return dict(db.session.execute(sa.select(LastSeen.name, LastSeen.at)).all())


def forget(*names: str) -> None:
    with transaction():
        rows_changed(sa.delete(LastSeen).where(LastSeen.name.in_(names)))
