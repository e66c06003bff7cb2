"""Signs of life from the worker and from Stripe's webhook."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Pulse
from models.database import db, transaction, upsert
from services.context import context

WORKER, WEBHOOK = "worker", "webhook"
_BETWEEN_WRITES = timedelta(seconds=30)


def beat(name: str) -> bool:
    """False if this process wrote it only moments ago."""
    now, written = clock.now(), context().pulses
    if name in written and abs(now - written[name]) < _BETWEEN_WRITES:
        return False
    written[name] = now
    pulse = upsert(Pulse).values(name=name, at=now)
    with transaction():
        db.session.execute(pulse.on_conflict_do_update(index_elements=["name"], set_={"at": now}))
    return True


def last() -> dict[str, datetime]:
    return dict(db.session.execute(sa.select(Pulse.name, Pulse.at)).all())
