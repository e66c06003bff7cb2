"""API keys. Only a digest is stored; a key is random, so a fast hash is enough."""

import hashlib
import secrets

import sqlalchemy as sa

from gateways import clock
from models import ApiKey
from models.database import db, transaction
from rules.errors import Invalid
from rules.text import NAME_LENGTH, one_line


def create(name: str) -> str:
    if not 0 < len(name := one_line(name)) <= NAME_LENGTH:
        raise Invalid(f"A key needs a name of up to {NAME_LENGTH} characters.")
    key = f"hf_{secrets.token_urlsafe(32)}"
    with transaction():
        db.session.add(ApiKey(name=name, digest=_digest(key), created_at=clock.now()))
    return key


def find(key: str) -> ApiKey | None:
    query = sa.select(ApiKey).where(ApiKey.digest == _digest(key), ApiKey.revoked_at.is_(None))
    return db.session.scalar(query)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
