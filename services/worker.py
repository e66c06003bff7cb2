"""Background work: the job runner, and the ticker that drives it and the sweep."""

import logging
import secrets
import threading
from collections.abc import Callable, Collection
from datetime import UTC

from apscheduler.schedulers.background import BackgroundScheduler
from flask import Flask

from gateways import logs
from gateways.mail import MailError, RecipientRefused
from gateways.sellers_app import AppError
from models import Job
from models.jobs import MAIL, JobKind
from rules.errors import UpstreamError
from services import jobs, limits, pulses, sign_ins
from services.aftersale import accounts, app_events, refund_sync
from services.classes import cancellations, notices, uploads, waitlist
from services.context import settings
from services.mail import letters
from services.sale import sweep
from services.upkeep import stripe_key

log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_JOBS_PER_TICK = 100

# The leases of the jobs that this process is running now.
_running: set[str] = set()
_stopping = threading.Event()


def run_mail_jobs() -> None:
    if settings().smtp_url:
        _run_due(MAIL, letters.send)


def run_refund_jobs() -> None:
    _run_due([JobKind.REFUND], lambda job: refund_sync.send(job.subject_id))


def run_the_studio() -> None:
    _run_due([JobKind.CANCEL_DATE], cancellations.carry_on)
    _run_due([JobKind.END_CREDIT_BOOKINGS], cancellations.end_credit_bookings)
    waitlist.make_offers()
    notices.queue_reminders()


def run_app_events() -> None:
    if settings().app_webhook_url:
        _run_due([JobKind.APP_EVENT], app_events.deliver)


def run_imports() -> None:
    _run_due([JobKind.IMPORT], uploads.run)


def keep_house() -> None:
    if pulses.beat(pulses.WORKER):
        limits.forget_old()
        uploads.forget_old()
        accounts.forget_old()
        sign_ins.forget_old()
        stripe_key.check_again()


# Each has a thread of its own, so that a slow mail server cannot make a hold end late.
TASKS = (
    sweep.sweep_deadlines,
    sweep.sweep_attempts,
    run_the_studio,
    run_refund_jobs,
    run_mail_jobs,
    run_app_events,
    run_imports,
    keep_house,
)


def start(app: Flask) -> BackgroundScheduler:
    def in_app(task: Callable[[], None]) -> None:
        logs.order_id.set(None)
        with app.app_context():
            task()

    # It would warn of every tick skipped because the last one is still at work.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    ticker = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    for task in TASKS:
        ticker.add_job(in_app, "interval", [task], seconds=_TICK_SECONDS)
    ticker.add_job(in_app, "interval", [renew_leases], seconds=jobs.LEASE.total_seconds() / 6)
    ticker.start()
    return ticker


def stop(ticker: BackgroundScheduler) -> None:
    """Jobs under way are finished, and no more are taken."""
    _stopping.set()
    ticker.shutdown()


def renew_leases() -> None:
    if runners := list(_running):
        jobs.renew_leases(runners)


def _run_due(kinds: Collection[JobKind], handle: Callable[[Job], None]) -> None:
    runner = secrets.token_hex(8)
    for _ in range(_JOBS_PER_TICK):
        if _stopping.is_set() or (job := jobs.claim(runner, kinds)) is None:
            return
        _running.add(runner)
        try:
            _run(job, handle)
        finally:
            _running.discard(runner)


def _run(job: Job, handle: Callable[[Job], None]) -> None:
    key = f"{job.kind} {job.id}"
    logs.order_id.set(job.order.public_id if job.order else None)
    try:
        handle(job)
    except RecipientRefused as error:
        log.warning("Job %s is given up: %s", key, error)
        jobs.give_up(job, str(error))
    except (AppError, MailError, UpstreamError) as error:
        log.warning("Job %s is postponed: %s", key, error)
        jobs.postpone(job, str(error))
    except Exception as error:
        log.exception("Job %s failed", key)
        jobs.postpone(job, type(error).__name__)
    else:
        jobs.finish(job)
