"""When a form is sent twice, let only one copy through, whichever worker each reaches."""

import time
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Submission
from models.database import db, rows_changed, transaction, upsert
from rules.errors import Unavailable
from rules.language import gettext

_WORKER_HAS_DIED_AFTER = timedelta(minutes=2)
_LOOKS, _SECONDS_BETWEEN_LOOKS = 100, 0.1


def begin(key: str, form: str) -> str | None:
    """Returns the URL that an earlier copy led to.

    If it returns None, this copy is the first, and the caller must later call `finish` or `drop`.
    """
    for _ in range(_LOOKS):
        if _claim(key, form):
            return None
        if led_to := db.session.scalar(sa.select(Submission.led_to).filter_by(key=key)):
            return led_to
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    raise Unavailable(message=gettext("The shop is still busy with your first try."))


def finish(key: str, led_to: str) -> None:
    """Also forget what this form sent before, since sending that again would be a real change."""
    its_form = sa.select(Submission.form).filter_by(key=key).scalar_subquery()
    earlier = sa.and_(Submission.form == its_form, Submission.led_to.is_not(None))
    with transaction(rereading=False):
        rows_changed(sa.delete(Submission).where(earlier))
        rows_changed(sa.update(Submission).filter_by(key=key).values(led_to=led_to))


def drop(key: str) -> None:
    with transaction(rereading=False):
        rows_changed(sa.delete(Submission).filter_by(key=key))


def _claim(key: str, form: str) -> bool:
    now = clock.now()
    abandoned = sa.and_(
        Submission.led_to.is_(None), Submission.created_at < now - _WORKER_HAS_DIED_AFTER
    )
    new = upsert(Submission.__table__).values(key=key, form=form, created_at=now)
    new = new.on_conflict_do_update(
        index_elements=["key"], set_={"created_at": now}, where=abandoned
    )
    with transaction(rereading=False):
        return db.session.connection().scalar(new.returning(Submission.id)) is not None
