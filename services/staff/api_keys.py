"""API keys. Only a digest is stored; a key is random, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from gateways import clock
from models import ApiKey
from models.database import db, transaction
from rules.actors import COMMAND_LINE, Actor
from rules.errors import invalid
from rules.text import NAME_LENGTH, one_line
from services import timeline

_NAME_OF = sa.select(ApiKey.name).where(
    ApiKey.digest == sa.bindparam("digest"), ApiKey.revoked_at.is_(None)
)


def create(name: str, actor: Actor = COMMAND_LINE) -> str:
    if not 0 < len(name := one_line(name)) <= NAME_LENGTH:
        raise invalid("name", f"A key needs a name of up to {NAME_LENGTH} characters.")
    key = f"hf_{secrets.token_urlsafe(32)}"
    with transaction():
        db.session.add(ApiKey(name=name, digest=_digest(key), created_at=clock.now()))
        timeline.note(actor, f"Created the API key {name}")
    return key


def in_use() -> Sequence[ApiKey]:
    return db.session.scalars(
        sa.select(ApiKey).where(ApiKey.revoked_at.is_(None)).order_by(ApiKey.id)
    ).all()


def revoke(key_id: int, actor: Actor) -> None:
    with transaction():
        if (key := db.session.get(ApiKey, key_id)) and not key.revoked_at:
            key.revoked_at = clock.now()
            timeline.note(actor, f"Revoked the API key {key.name}")


def name_of(key: str) -> str | None:
    """None if it is no key of ours."""
    return db.session.connection().scalar(_NAME_OF, {"digest": _digest(key)})


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
