"""Read Stripe's lists, one page in each job: daily, and when an owner asks.

Refunds and disputes are read to find those whose events were lost. Balance transactions and payouts
are copied. The lists are fetched independently, so one that the key may not read holds up no other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Job, Order, Payment, Payout, StripeList, StripeTransaction
from models.books import ListName
from models.database import db, transaction, upsert
from models.jobs import JobKind
from models.states import JobState, advance_where
from rules.errors import UpstreamRefused
from rules.periods import Period
from rules.stripe_facts import Page, PayoutFact, TransactionFact
from services import jobs
from services.books import lost_events, months
from services.books.months import Month
from services.catalogue import catalogue
from services.context import accounts, require_for_selling, stripe
from services.live_mode import counts_as_real

# Stripe can take this long to make a charge's balance transaction.
STRIPE_LAGS = timedelta(hours=1)
_DAILY = timedelta(days=1)
# With four lists and one payout at a time, that is at most five requests a second.
_BETWEEN_PAGES = timedelta(seconds=1)
# How far back each fetch reads again, since rows this recent can still change or appear.
_READ_AGAIN = {
    ListName.REFUNDS: timedelta(days=45),
    ListName.DISPUTES: timedelta(days=730),
    ListName.TRANSACTIONS: timedelta(days=1),
    ListName.PAYOUTS: timedelta(days=21),
}
_COPIED = (ListName.TRANSACTIONS, ListName.PAYOUTS)
_KINDS = (JobKind.FETCH_PAGE, JobKind.OPEN_PAYOUT)


@dataclass(frozen=True)
class Progress:
    is_under_way: bool
    percent: int
    rows_read: int
    payouts_to_open: int
    problem: str | None


def what_is_read() -> Period | None:
    """The period for which all balance transactions and payouts have been copied."""
    rows = [row for name, row in _lists().items() if name in _COPIED]
    read = [Period(it.read_from, it.read_until) for it in rows if it.read_from and it.read_until]
    if len(read) < len(_COPIED):
        return None
    return Period(max(each.start for each in read), min(each.end for each in read))


def progress() -> Progress:
    lists = _lists().values()
    to_open = db.session.scalars(sa.select(sa.func.count()).where(*_to_open())).one()
    troubled = sa.select(Job.error).where(Job.kind.in_(_KINDS), Job.state != JobState.DONE)
    done = [
        (it.until - it.reached) / (it.until - it.since) if it.is_under_way else 1 for it in lists
    ]
    return Progress(
        any(each.is_under_way for each in lists) or bool(to_open),
        int(100 * min(done, default=0)),
        sum(each.rows_read for each in lists),
        to_open,
        db.session.scalar(troubled.where(Job.error.is_not(None)).limit(1)),
    )


def begin_what_is_due() -> None:
    """Fetch a day after the last fetch or the first payment, and soon after a month has ended."""
    if not (accounts().stripe_secret_key and (first := _first_payment())):
        return
    now, lists, turned = clock.now(), _lists(), months.current().start + STRIPE_LAGS
    for name in ListName:
        last = lists[name].until if name in lists else first
        if abs(now - last) >= _DAILY or last < turned <= now:
            _begin(name, months.so_far()[-1])


def begin(month: Month | None = None) -> None:
    """Fetch back to the shop's first month, or to this one if earlier.

    Failing jobs retry at once.
    """
    require_for_selling()
    first = months.so_far()[-1]
    for name in ListName:
        _begin(name, month if month and month.start < first.start else first)
    with transaction():
        jobs.retry_now(Job.kind.in_(_KINDS), Job.error.is_not(None))


def _begin(name: ListName, first: Month) -> None:
    """A fetch that is under way is left alone, unless it has lost its job or taken a whole day."""
    now, live, earliest = clock.now(), accounts().live, first.start - _DAILY
    new = upsert(StripeList).values(name=name, live=live, since=earliest, until=now, reached=now)
    with transaction():
        db.session.execute(new.on_conflict_do_nothing(index_elements=["name", "live"]))
        row = _lock(StripeList.name == name, StripeList.live == live)
        its_own = Job.subject_id == row.id
        if abs(now - row.until) < _DAILY and jobs.any_waiting(JobKind.FETCH_PAGE, its_own):
            return
        advance_where(Job, JobState.DONE, Job.kind == JobKind.FETCH_PAGE, its_own, error=None)
        row.since = earliest
        if row.read_from and row.read_until:
            again = min(row.read_until, now) - _READ_AGAIN[name]
            row.since = again if row.read_from <= first.start else min(again, earliest)
        row.until = row.reached = now
        row.fetches, row.rows_read, row.is_under_way = row.fetches + 1, 0, True
        _queue_page(row, None)


def fetch_page(job: Job) -> None:
    """Raises UpstreamError to be run again."""
    row = db.session.get_one(StripeList, job.subject_id, populate_existing=True)
    if row.live != accounts().live:
        return
    page = _ask(row.name, Period(row.since, row.until), job.details["after"])
    with transaction():
        row = _lock(StripeList.id == row.id)
        if not jobs.mark_done(job):  # another runner has done it, or the fetch has restarted
            return
        _TAKE_IN[row.name](page.facts)
        row.rows_read, row.reached = row.rows_read + len(page.facts), page.oldest or row.reached
        if page.next_after:
            _queue_page(row, page.next_after)
            return
        row.read_from = min(row.since, row.read_from or row.since)
        row.read_until, row.is_under_way = row.until, False
        if row.name is ListName.PAYOUTS:
            _queue_next_payout(row.fetches)


def open_payout(job: Job) -> None:
    payout = db.session.get_one(Payout, job.subject_id, populate_existing=True)
    if payout.live != accounts().live:
        return
    page = _contents_of(payout, job.details["after"])
    with transaction():
        _lock(StripeList.name == ListName.PAYOUTS, StripeList.live == payout.live)
        if not jobs.mark_done(job):
            return
        _keep_transactions(page.facts if page else [], payout.stripe_id)
        if page and page.next_after:
            _queue_payout(payout.id, page.next_after, job.details["fetch"])
        else:
            payout.is_opened = payout.can_be_opened = page is not None
            _queue_next_payout(job.details["fetch"])


def _contents_of(payout: Payout, after: str | None) -> Page[TransactionFact] | None:
    """None if Stripe refuses to list what is in it."""
    try:
        return stripe().page_of_transactions(catalogue.current().shop_id, payout.stripe_id, after)
    except UpstreamRefused as error:
        if error.status in (400, 404):
            return None
        raise


def _ask(name: ListName, made: Period, after: str | None) -> Page[Any]:
    if name is ListName.TRANSACTIONS:
        return stripe().page_of_transactions(catalogue.current().shop_id, made, after)
    others: dict[ListName, Callable[[Period, str | None], Page[Any]]] = {
        ListName.REFUNDS: stripe().page_of_refunds,
        ListName.DISPUTES: stripe().page_of_disputes,
        ListName.PAYOUTS: stripe().page_of_payouts,
    }
    return others[name](made, after)


def _queue_page(row: StripeList, after: str | None) -> None:
    jobs.enqueue(
        JobKind.FETCH_PAGE,
        row.id,
        occasion=f"{row.fetches}:{after}",
        delay=_BETWEEN_PAGES if after else timedelta(),
        details={"after": after},
    )


def _queue_next_payout(fetch: int) -> None:
    """It replaces any job that an earlier fetch left, so that one payout is opened at a time."""
    advance_where(Job, JobState.DONE, Job.kind == JobKind.OPEN_PAYOUT, error=None)
    newest = sa.select(Payout.id).where(*_to_open()).order_by(Payout.at.desc()).limit(1)
    if payout_id := db.session.scalar(newest):
        _queue_payout(payout_id, None, fetch)


def _queue_payout(payout_id: int, after: str | None, fetch: int) -> None:
    jobs.enqueue(
        JobKind.OPEN_PAYOUT,
        payout_id,
        occasion=f"{fetch}:{after}",
        delay=_BETWEEN_PAGES,
        details={"after": after, "fetch": fetch},
    )


def _to_open() -> list[sa.ColumnElement[bool]]:
    return [Payout.live == accounts().live, Payout.can_be_opened.is_(True), ~Payout.is_opened]


def _keep_transactions(facts: Sequence[TransactionFact], payout_id: str | None = None) -> None:
    """Written in order of id, or two jobs that bring the same ones could deadlock."""
    new = upsert(StripeTransaction.__table__)
    its_payout = sa.func.coalesce(new.excluded.payout_id, StripeTransaction.payout_id)
    rows = [
        vars(each) | {"live": accounts().live, "payout_id": payout_id}
        for each in sorted(facts, key=lambda each: each.stripe_id)
    ]
    if rows:
        keep = new.on_conflict_do_update(
            index_elements=["stripe_id"], set_={"payout_id": its_payout}
        )
        db.session.execute(keep, rows)


def _keep_payouts(facts: Sequence[PayoutFact]) -> None:
    new = upsert(Payout.__table__)
    changing = {name: new.excluded[name] for name in ("status", "arrives_at", "can_be_opened")}
    if rows := [vars(each) | {"live": accounts().live} for each in facts]:
        db.session.execute(
            new.on_conflict_do_update(index_elements=["stripe_id"], set_=changing), rows
        )


_TAKE_IN: dict[ListName, Callable[[Any], None]] = {
    ListName.REFUNDS: lost_events.check_refunds,
    ListName.DISPUTES: lost_events.check_disputes,
    ListName.TRANSACTIONS: _keep_transactions,
    ListName.PAYOUTS: _keep_payouts,
}


def _lists() -> dict[ListName, StripeList]:
    ours = sa.select(StripeList).filter_by(live=accounts().live)
    return {
        row.name: row for row in db.session.scalars(ours.execution_options(populate_existing=True))
    }


def _lock(*conditions: sa.ColumnElement[bool]) -> StripeList:
    query = sa.select(StripeList).where(*conditions).with_for_update()
    return db.session.scalars(query.execution_options(populate_existing=True)).one()


def _first_payment() -> datetime | None:
    query = (
        sa.select(Payment.created_at)
        .join(Order)
        .where(Payment.intent_id.is_not(None), counts_as_real())
    )
    return db.session.scalar(query.order_by(Payment.id).limit(1))
