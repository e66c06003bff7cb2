"""Codes on paper, for a member who is without their authenticator."""

import hashlib

import sqlalchemy as sa

from models import RecoveryCode, StaffMember
from models.database import db, rows_changed, transaction
from rules.codes import random_code
from rules.errors import Invalid
from rules.passes import bare
from services import timeline

_NUMBER = 10
# 59 bits. They cannot be guessed, so tries need no limit that a stranger could use up.
_GROUPS = (4, 4, 4)


def issue(member: StaffMember) -> list[str]:
    """The new codes replace any that they had. Only their digests are stored."""
    codes = [random_code(*_GROUPS) for _ in range(_NUMBER)]
    with transaction():
        end_all(member)
        db.session.add_all(RecoveryCode(member_id=member.id, digest=_digest(c)) for c in codes)
        timeline.note(member.actor, "Made new recovery codes")
    return codes


def looks_like_one(text: str) -> bool:
    return len(bare(text)) == sum(_GROUPS)


def use(member: StaffMember, code: str) -> None:
    theirs = sa.delete(RecoveryCode).filter_by(member_id=member.id, digest=_digest(code))
    with transaction(rereading=False):
        if not rows_changed(theirs):
            raise Invalid("That recovery code is wrong, or has been used.")
        timeline.note(member.actor, "Signed in with a recovery code")


def digests(member: StaffMember) -> list[str]:
    """The digests of their unused codes."""
    theirs = sa.select(RecoveryCode.digest).filter_by(member_id=member.id)
    return sorted(db.session.scalars(theirs))


def end_all(member: StaffMember) -> None:
    """Needs a transaction."""
    rows_changed(sa.delete(RecoveryCode).filter_by(member_id=member.id))


def _digest(code: str) -> str:
    return hashlib.sha256(bare(code).encode()).hexdigest()
