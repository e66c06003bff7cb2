"""Background work: the tasks that a worker repeats, and how it runs a job."""

import logging
import secrets
import threading
from collections.abc import Callable, Collection
from contextlib import closing
from datetime import timedelta
from functools import partial

from flask import Flask

from gateways import logs
from gateways.mail import MailError, Outbox, RecipientRefused, ServerUnusable, Unanswered
from gateways.sellers_app import AppError
from models import Job
from models.jobs import AWAITED_MAIL, OTHER_BULK_MAIL, STAFF_MAIL, URGENT_BULK_MAIL, JobKind
from rules.errors import KeyRefused, NotSetUp, NotYet, UpstreamError
from services import jobs, last_seen, search, visits
from services.books import fetching, months
from services.catalogue import catalogue, gallery, rates
from services.checkout import successors
from services.classes import cancellations, credit_bookings, notices, waitlist
from services.context import accounts, settings
from services.grants import credits
from services.imports import uploads
from services.mail import sending
from services.memberships import cards, released_seats, renewals
from services.nurture import news
from services.orders import app_events
from services.payments import member_sync, refund_sync, stripe_events, sweep
from services.set_up import trial
from services.staff_mail import alerts, summaries
from services.staff_mail import sending as staff_sending
from services.storage import storage
from services.ticker import Ticker
from services.upkeep import modes, nightly, retention, stripe_key

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_SLOW_TICK_SECONDS = 15.0
_WATCH_SECONDS = 60.0
_JOBS_PER_TICK = 100

# The leases of the jobs that this process is running now.
_running: set[str] = set()
_stopping = threading.Event()


def run_mail_jobs() -> None:
    _send(AWAITED_MAIL)


def run_bulk_mail_jobs() -> None:
    _send(URGENT_BULK_MAIL)
    if not jobs.any_due(URGENT_BULK_MAIL):
        news.queue_more()
        _send(OTHER_BULK_MAIL)


def run_staff_mail_jobs() -> None:
    _send(STAFF_MAIL, staff_sending.send)


def _send(kinds: Collection[JobKind], send: Callable[[Outbox, Job], None] = sending.send) -> None:
    if smtp_url := accounts().smtp_url:
        with closing(Outbox(smtp_url)) as outbox:
            _run_due(kinds, partial(send, outbox))


def run_refund_jobs() -> None:
    _run_due([JobKind.REFUND], lambda job: refund_sync.send(job.subject_id))
    _run_due([JobKind.READ_PAYMENT], stripe_events.read_payment)
    _run_due([JobKind.COPY_TO_STRIPE], member_sync.write_copy)
    _run_due([JobKind.FORGET_CARD], cards.forget)


def run_renewals() -> None:
    renewals.queue_run()
    _run_due([JobKind.RENEW], renewals.run)


def run_the_studio() -> None:
    _run_due([JobKind.CANCEL_DATE], cancellations.cancel_its_orders)
    _run_due([JobKind.END_CREDIT_BOOKINGS], credit_bookings.end)
    _run_due([JobKind.RELEASE_MEMBER_SEATS], released_seats.release)
    _run_due([JobKind.ANNOUNCE_NEW_TIME], notices.announce_new_time)
    _run_due([JobKind.ANNOUNCE_NEW_PLACE], notices.announce_new_place)
    waitlist.make_offers()
    successors.withdraw_needless_links()
    notices.queue_reminders()


def run_app_events() -> None:
    if settings().app_webhook_url:
        _run_due([JobKind.APP_EVENT], app_events.deliver)


def run_long_jobs() -> None:
    _run_due([JobKind.IMPORT], uploads.run)
    _run_due([JobKind.TRIAL_SALE], trial.run)
    _run_due([JobKind.END_TEST_ORDERS], lambda _: modes.enter())


def keep_the_books() -> None:
    months.keep_up()
    fetching.begin_what_is_due()


def run_fetches() -> None:
    _run_due([JobKind.FETCH_PAGE], fetching.fetch_page)
    _run_due([JobKind.OPEN_PAYOUT], fetching.open_payout)


def back_up() -> None:
    nightly.queue_if_due()
    _run_due([JobKind.BACK_UP], nightly.run)


def keep_house() -> None:
    if last_seen.note(last_seen.WORKER):
        jobs.follow_clock_back()
        storage.forget_unfinished()
        retention.forget_short_lived()
        credits.queue_reminders()
        stripe_key.check_again()
        gallery.convert_old_images()
    if last_seen.note(last_seen.RETENTION, timedelta(hours=1)):
        retention.apply()
        visits.forget_marks()


# Each has a thread of its own, so that a slow mail server cannot make a hold end late, and a
# message to thousands cannot hold up a confirmation.
TASKS = (
    sweep.sweep_deadlines,
    sweep.sweep_attempts,
    run_renewals,
    run_the_studio,
    run_refund_jobs,
    run_mail_jobs,
    run_bulk_mail_jobs,
    run_staff_mail_jobs,
    run_app_events,
    run_long_jobs,
    run_fetches,
    search.keep_up,
    keep_house,
)


def start(app: Flask, *, jobs_too: bool = True) -> Ticker:
    """A process that leaves the jobs to others must still save its own count of visitors."""
    gaps: dict[Callable[[], None], float] = {visits.save: _SLOW_TICK_SECONDS}
    if jobs_too:
        gaps |= dict.fromkeys(TASKS, _TICK_SECONDS)
        gaps |= {
            renew_leases: jobs.LEASE.total_seconds() / 6,
            keep_the_books: _SLOW_TICK_SECONDS,
            back_up: _SLOW_TICK_SECONDS,
            rates.refresh_if_due: _SLOW_TICK_SECONDS,
            alerts.keep_watch: _WATCH_SECONDS,
            summaries.queue_due: _WATCH_SECONDS,
        }
    # A job that lost its lease while we wait for it to finish would be run again elsewhere.
    return Ticker(app, gaps, _stopping, to_the_end=renew_leases, at_last=visits.save)


def stop_taking_jobs() -> None:
    _stopping.set()


def renew_leases() -> None:
    if runners := list(_running):
        jobs.renew_leases(runners)


def _run_due(kinds: Collection[JobKind], handle: Callable[[Job], None]) -> None:
    # Looking first keeps an idle shop from taking SQLite's write lock every second.
    if not jobs.any_due(kinds):
        return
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
    catalogue.look_again()
    try:
        handle(job)
    except RecipientRefused as error:
        log.warning("Job %s is given up: %s", key, error)
        jobs.give_up(job, str(error))
    except Unanswered as error:
        log.warning("Job %s may have been delivered: %s", key, error)
        jobs.retry_once(job, str(error))
    except (AppError, MailError, NotSetUp, NotYet, UpstreamError) as error:
        log.warning("Job %s is postponed: %s", key, error)
        waits_for_owner = isinstance(error, KeyRefused | NotSetUp | ServerUnusable)
        jobs.postpone(job, str(error), for_ever=waits_for_owner)
    except Exception as error:
        log.exception("Job %s failed", key)
        jobs.postpone(job, type(error).__name__)
    else:
        jobs.finish(job)
