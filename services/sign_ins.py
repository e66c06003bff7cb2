"""Who is signed in. A cookie only names a row here, so signing out ends any copy of it too."""

import secrets
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import SignIn, StaffMember
from models.database import db, rows_changed, transaction

_LASTS = timedelta(days=30)
_IN_FORCE = sa.select(SignIn).where(
    SignIn.secret == sa.bindparam("secret"), SignIn.ends_at > sa.bindparam("now")
)


def start(*, member: StaffMember | None = None, email: str | None = None) -> SignIn:
    """Needs a transaction. Give `member` for staff, or `email` for a buyer."""
    row = SignIn(
        secret=secrets.token_urlsafe(18), member=member, email=email, ends_at=clock.now() + _LASTS
    )
    db.session.add(row)
    return row


def find(secret: str) -> SignIn | None:
    return db.session.scalar(_IN_FORCE, {"secret": secret, "now": clock.now()})


def end(secret: str) -> None:
    with transaction():
        rows_changed(sa.delete(SignIn).where(SignIn.secret == secret))


def end_all(member: StaffMember) -> None:
    """Needs a transaction."""
    rows_changed(sa.delete(SignIn).where(SignIn.member_id == member.id))
