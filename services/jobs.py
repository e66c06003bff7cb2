"""The job queue. A job is written in the transaction that calls for it, and run under a lease."""

import secrets
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Job, Order
from models.database import (
    built_once,
    db,
    id_of,
    lock_name,
    rows_changed,
    transaction,
    upsert,
)
from models.jobs import MAIL, JobKind
from models.states import JobState, advance, advance_where
from rules.language import spoken

# Short, so that a dead runner's jobs are soon taken up. A live runner keeps renewing it.
LEASE = timedelta(seconds=30)
_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_GAP = timedelta(hours=1)
# About three days' worth. After that the job waits for staff.
_MOST_TRIES = 84
_TRIES_TO_THE_LONGEST_GAP = 11
STUCK_AT = 3  # tries, after which the overview lists a job

MAIL_GIVEN_UP = sa.and_(Job.state == JobState.FAILED, Job.kind.in_(MAIL))

_FIRST_DUE = (
    sa.select(Job.id)
    .where(Job.state == JobState.WAITING, Job.run_at <= sa.bindparam("now"))
    .where(Job.kind.in_(sa.bindparam("kinds")))
    .order_by(Job.run_at, Job.id)
    .limit(1)
)
_CLAIM = sa.select(Job).from_statement(
    sa.update(Job)
    .where(Job.id == _FIRST_DUE.with_for_update(skip_locked=True).correlate(None).scalar_subquery())
    .values(runner=sa.bindparam("claimant"), run_at=sa.bindparam("lease_ends"), tries=Job.tries + 1)
    .returning(Job)
)


def enqueue(
    kind: JobKind,
    subject_id: int,
    order: Order | None = None,
    *,
    occasion: str = "",
    delay: timedelta = timedelta(),
    details: Mapping[str, Any] | None = None,
) -> bool:
    """Needs a transaction. While its job is kept, a second call for the same kind, subject and
    occasion does nothing, and returns False.

    An email that a buyer asks for has their `language` among its details.
    """
    now = clock.now()
    if kind in MAIL and spoken():
        details = {**(details or {}), "language": spoken()}
    job = {
        "key": f"{kind}:{subject_id}:{occasion}".rstrip(":"),
        "kind": kind,
        "subject_id": subject_id,
        "details": details or {},
        "order_id": id_of(order) if order else None,
        "state": JobState.WAITING,
        "created_at": now,
        "run_at": now + delay,
    }
    return bool(db.session.connection().execute(_adding(), job).rowcount)


def enqueue_unless_waiting(kind: JobKind) -> bool:
    """Needs a transaction. For work on the whole shop, of which there is only one job at a time."""
    lock_name(kind)
    return not any_waiting(kind) and enqueue(kind, 0, occasion=secrets.token_hex(8))


def any_waiting(kind: JobKind, *conditions: sa.ColumnElement[bool]) -> bool:
    """A job that is being run counts as waiting, until it is done."""
    waiting = sa.exists().where(Job.kind == kind, Job.state == JobState.WAITING, *conditions)
    return bool(db.session.scalar(sa.select(waiting)))


def enqueue_for_each(kind: JobKind, subject_ids: sa.Select[int], *, occasion: str) -> None:
    """As `enqueue`, for every id that the query gives, in one statement."""
    now, [subject_id] = clock.now(), subject_ids.selected_columns
    alike = {
        "kind": kind,
        "details": {},
        "state": JobState.WAITING,
        "created_at": now,
        "run_at": now,
    }
    rows = subject_ids.add_columns(
        f"{kind}:" + sa.cast(subject_id, sa.Text) + f":{occasion}",
        *(sa.literal(value, Job.__table__.c[name].type) for name, value in alike.items()),
    )
    adding = upsert(Job.__table__).from_select(["subject_id", "key", *alike], rows)
    db.session.connection().execute(adding.on_conflict_do_nothing(index_elements=["key"]))


@built_once
def _adding() -> sa.Executable:
    return (
        upsert(Job.__table__)
        .on_conflict_do_nothing(index_elements=["key"])
        .execution_options(preserve_rowcount=True)
    )


def this_minute() -> str:
    """An occasion for a job that someone may ask for again, but not by a double click."""
    return f"{clock.now():%Y%m%d%H%M}"


def retry_now(*conditions: sa.ColumnElement[bool]) -> int:
    """Needs a transaction. Returns how many jobs it brought forward.

    Each keeps its error, and stays stuck if it was, until it has really been done.
    """
    reset = {
        "run_at": clock.now(),
        "tries": sa.case((Job.tries > STUCK_AT, STUCK_AT), else_=Job.tries),
    }
    idle = sa.update(Job).where(Job.state == JobState.WAITING, Job.runner.is_(None), *conditions)
    return rows_changed(idle.values(reset)) + advance_where(
        Job, JobState.WAITING, Job.state == JobState.FAILED, *conditions, **reset
    )


def follow_clock_back() -> None:
    """A job that was due at once must not wait for a clock that has been set back to catch up."""
    with transaction():
        retry_now(
            Job.state == JobState.WAITING, Job.run_at > clock.now(), Job.run_at == Job.created_at
        )


def any_due(kinds: Collection[JobKind]) -> bool:
    return bool(db.session.connection().scalar(_FIRST_DUE, {"now": clock.now(), "kinds": kinds}))


def claim(runner: str, kinds: Collection[JobKind]) -> Job | None:
    now = clock.now()
    with transaction():
        job: Job | None = db.session.scalar(
            _CLAIM, {"now": now, "kinds": kinds, "claimant": runner, "lease_ends": now + LEASE}
        )
    return job


def renew_leases(runners: Collection[str]) -> None:
    running = sa.and_(Job.state == JobState.WAITING, Job.runner.in_(runners))
    with transaction():
        rows_changed(sa.update(Job).where(running).values(run_at=clock.now() + LEASE))


def finish(job: Job) -> None:
    if job.state is not JobState.DONE:
        with transaction():
            mark_done(job)


def mark_done(job: Job) -> bool:
    """Needs a transaction."""
    return advance(job, JobState.DONE, runner=None, error=None)


def postpone(job: Job, error: str, *, for_ever: bool = False) -> None:
    if job.tries >= _MOST_TRIES and not for_ever:
        give_up(job, error)
        return
    with transaction():
        job.runner, job.error = None, error
        if for_ever:  # or after a long outage, its first failure of its own would be its last
            job.tries = min(job.tries, _TRIES_TO_THE_LONGEST_GAP)
        job.run_at = clock.now() + growing_gap(_FIRST_RETRY, job.tries - 1, _LONGEST_GAP)


def retry_once(job: Job, error: str) -> None:
    """For an email that may have arrived, of which each further try may be a copy."""
    if job.may_have_arrived:
        give_up(job, error)
        return
    with transaction():
        job.details = job.details | {"may_have_arrived": True}
    postpone(job, error)


def give_up(job: Job, error: str) -> None:
    """It is left for staff, unless it is an email with no order on whose page to mend it."""
    is_past_mending = job.kind.is_mail and not job.order_id
    with transaction():
        advance(
            job, JobState.DONE if is_past_mending else JobState.FAILED, runner=None, error=error
        )


def growing_gap(first: timedelta, doublings: int, longest: timedelta) -> timedelta:
    return min(first * (1 << min(doublings, 20)), longest)
