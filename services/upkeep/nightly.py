"""When the nightly backup is made, and how it has been going."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Installation, Job
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from rules.errors import BucketError, NoRoom, ShopError
from rules.wording import as_sentence, listed
from services import jobs
from services.catalogue import catalogue, inventory
from services.context import settings
from services.storage import stores
from services.storage.folder import Folder
from services.upkeep import kept_backups

_HOUR = 3  # in the shop's time zone
_FIRST_RETRY, _LONGEST_GAP = timedelta(minutes=5), timedelta(hours=1)
_FAILURES_OF_A_CONCERN = 2  # one may be a passing fault, which is no reason to wake anyone
_MOST_KILLS = 3
_COPIES_FROM_UPGRADES = "shop.sqlite3.at-[0-9][0-9][0-9][0-9]", "before-upgrade.zip"
_TAKES_AT_MOST = timedelta(hours=6)
_NEXT_IS_WITHIN = timedelta(hours=26)


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    kept: int  # 0 if they are off
    last_at: datetime | None
    is_in_bucket: bool  # the last one, or the first if there is none yet
    has_bucket: bool


def status() -> Status:
    row, has_bucket = db.session.scalar(sa.select(Installation)), bool(settings().bucket_url)
    last_at = row.backed_up_at if row else None
    return Status(
        kept=settings().backups_kept,
        last_at=last_at,
        is_in_bucket=bool(row.backed_up_to_bucket) if row and last_at else has_bucket,
        has_bucket=has_bucket,
    )


def trouble(from_failure: int = _FAILURES_OF_A_CONCERN) -> tuple[str, str] | None:
    """What is wrong with the backups, as a key that identifies it and a text for staff."""
    if not (settings().backups_kept and (row := db.session.scalar(sa.select(Installation)))):
        return None
    if row.backup_failures >= from_failure:
        text = f"The nightly backup is failing. {row.backup_problem} The shop keeps trying."
        return "failing", text
    if jobs.any_waiting(JobKind.BACK_UP, Job.created_at < clock.now() - _TAKES_AT_MOST):
        return "stuck", "The nightly backup has not finished after six hours. Restart the shop."
    if row.backup_problem and not row.backup_failures:
        return "lost files", row.backup_problem
    return None


def queue_if_due() -> None:
    """There is never more than one job, and its lease gives it to one process."""
    if not (settings().backups_kept and catalogue.current_if_any()):
        return
    if _is_due(stores.installation()) and not jobs.any_waiting(JobKind.BACK_UP):
        with transaction():
            jobs.enqueue_unless_waiting(JobKind.BACK_UP)


def bring_forward() -> None:
    with transaction():
        rows_changed(sa.update(Installation).values(backup_due_at=clock.now()))


def run(job: Job) -> None:
    row = stores.installation()
    if not (settings().backups_kept and _is_due(row)):
        return None
    failures = row.backup_failures
    if job.tries > _MOST_KILLS:
        return _note_failure(failures, "Its process keeps being stopped before it is done.")
    try:
        _back_up(made_at=row.backed_up_at)
        _forget_copies_from_upgrades()
        lost = _lost_files()
    except Exception as error:
        log.warning("The nightly backup failed", exc_info=True)
        _note_failure(failures, _in_words(error))
    else:
        _note(backup_due_at=_next_night(), backup_failures=0, backup_problem=lost)


def _back_up(made_at: datetime | None) -> None:
    """While the bucket cannot be used, one a night is made on this machine. It still raises."""
    try:
        _back_up_to(stores.writable)
    except BucketError:
        if made_at is None or not _next_night() - timedelta(days=1) <= made_at <= clock.now():
            _back_up_to(stores.folder)
        raise


def _back_up_to(store: Callable[[], stores.Store]) -> None:
    began, first = clock.now(), store()
    name = kept_backups.make(first)
    _note(backed_up_at=began, backed_up_to_bucket=not isinstance(first, Folder))
    kept_backups.prune(store(), name)  # another shop may have claimed the bucket meanwhile


def _forget_copies_from_upgrades() -> None:
    """Delete them, or they would keep the details of people who have since been erased."""
    old = time.time() - timedelta(days=settings().retention_days).total_seconds()
    for pattern in _COPIES_FROM_UPGRADES:
        for copy in settings().data_dir.glob(pattern):
            if copy.stat().st_mtime < old:
                copy.unlink()


def _lost_files() -> str | None:
    if not (missing := inventory.missing()):
        return None
    return (
        f"At the last backup, files of {listed(missing)} were missing from the shop. Put them "
        "back, or remove them in the dashboard and upload them again."
    )


def _is_due(row: Installation) -> bool:
    """A time that is far ahead counts as due, since it means that the clock has been set back."""
    due, now = row.backup_due_at, clock.now()
    return due is None or not now < due <= now + _NEXT_IS_WITHIN


def _next_night() -> datetime:
    now = clock.now()
    today = catalogue.current().midnight_before(now).replace(hour=_HOUR)
    return today if today > now else today + timedelta(days=1)


def _in_words(error: Exception) -> str:
    if isinstance(error, NoRoom):
        return "The disk has too little room to make it. Free some space."
    if isinstance(error, ShopError):
        return as_sentence(str(error))
    if isinstance(error, OSError) and error.strerror:
        return as_sentence(error.strerror)
    return "The log says why."


def _note_failure(earlier: int, problem: str) -> None:
    again_at = clock.now() + jobs.growing_gap(_FIRST_RETRY, earlier, _LONGEST_GAP)
    _note(backup_due_at=again_at, backup_failures=earlier + 1, backup_problem=problem)


def _note(**values: object) -> None:
    with transaction():
        rows_changed(sa.update(Installation).values(values))
