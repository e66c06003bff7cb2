"""When something was last seen: the worker, an event from Stripe, or a refusal of our key."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base
from models.database import db, transaction, upsert


class LastSeen(Base):
    __tablename__ = "last_seen"

    name: Mapped[str] = mapped_column(unique=True)
    at: Mapped[datetime]


def mark(name: str, now: datetime) -> None:
    seen = upsert(LastSeen).values(name=name, at=now)
    with transaction(rereading=False):
        db.session.execute(seen.on_conflict_do_update(index_elements=["name"], set_={"at": now}))


def of_key_refused(ability: str) -> str:
    return f"key may not {ability}"
