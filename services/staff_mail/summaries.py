"""The daily summary. Each begins where its reader's last one ended, so no money is missed."""

from collections import Counter, defaultdict
from datetime import datetime, time, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Job, LedgerEntry, Line, Order, ProductRow, StaffMember
from models.database import db, transaction
from models.jobs import JobKind
from models.ledger import LedgerKind
from models.orders import Channel
from models.states import JobState, advance_where
from rules.catalogue import Catalogue
from rules.money import show
from rules.wording import count, day_in_words
from services import jobs
from services.catalogue import catalogue, dates
from services.context import absolute_url, accounts
from services.live_mode import counts_as_real
from services.mail.post import Letter, Row, Section
from services.reports.figures import IS_TAKINGS
from services.staff import mail_choices
from services.staff_mail import alerts

_MORNING = time(7)
# A shorter span, as after a change of time zone, is added to the next summary.
_SHORTEST = timedelta(hours=12)
_HEADINGS = {
    LedgerKind.SALE: "Sales",
    LedgerKind.REFUND: "Refunds",
    LedgerKind.REPAYMENT: "Refunds",
    LedgerKind.FAILED_REFUND: "Refunds that failed",
    LedgerKind.LOST_DISPUTE: "Lost in disputes",
    LedgerKind.WON_DISPUTE: "Won back in disputes",
}


def queue_due() -> None:
    if not mail_choices.can_be_sent():
        return
    shop, now = catalogue.current(), clock.now()
    if now.astimezone(shop.timezone).time() < _MORNING:
        return
    end = shop.midnight_before(now)
    due = sa.select(StaffMember.id).where(StaffMember.next_summary_from <= end - _SHORTEST)
    for member_id in db.session.scalars(due).all():
        with transaction():
            member = mail_choices.lock(member_id)
            if member and (start := member.next_summary_from) and start <= end - _SHORTEST:
                member.next_summary_from = end
                span = {"from": _take_over(member_id, start).isoformat(), "to": end.isoformat()}
                jobs.enqueue(JobKind.MAIL_SUMMARY, member_id, occasion=span["to"], details=span)


def _take_over(member_id: int, start: datetime) -> datetime:
    """Cancel any summary that is still unsent, and return the start that covers its days too."""
    is_idle = Job.state == JobState.WAITING, Job.runner.is_(None)
    theirs = sa.select(Job).filter_by(kind=JobKind.MAIL_SUMMARY, subject_id=member_id)
    for job in db.session.scalars(theirs.where(*is_idle)).all():
        if advance_where(Job, JobState.DONE, Job.id == job.id, *is_idle, error=None):
            start = min(start, datetime.fromisoformat(job.details["from"]))
    return start


def letter(job: Job) -> Letter | None:
    member = db.session.get(StaffMember, job.subject_id)
    if not (member and member.may_see_sales and member.wants_summary):
        return None
    shop = catalogue.current()
    start, end = (datetime.fromisoformat(job.details[each]) for each in ("from", "to"))
    days = dict.fromkeys(map(shop.day_of, (start, end - timedelta(seconds=1))))
    period = " to ".join(day_in_words(day, "no year") for day in days)
    money, orders = _money(start, end), _number_of_orders(start, end)
    takings = ", ".join(show(sums.total(), currency) for currency, sums in money.items())
    sales = count(orders, "sale") if orders else "no sales"
    concerns = alerts.by_kind(alerts.worth_telling())
    sections = [
        *(_money_in(currency, sums) for currency, sums in money.items()),
        Section("What sold", _what_sold(start, end) or [Row("Nothing.")]),
        *_todays_classes(shop),
        Section(
            "Needs attention", [row for _, rows in concerns for row in rows] or [Row("Nothing.")]
        ),
    ]
    return Letter(
        member.email,
        f"{period}: {sales}" + (f", takings {takings}" if takings else ""),
        [],
        ("Open the overview", absolute_url("/staff")),
        heading=(period, f"Your daily summary: {sales}"),
        sections=sections,
        why_sent="You chose a daily summary.",
        turn_off=mail_choices.link_to_turn_off(),
        is_test=not accounts().live,
    )


def _money(start: datetime, end: datetime) -> dict[str, Counter[str]]:
    """By currency and heading. They add up to the overview's takings."""
    by = LedgerEntry.currency, LedgerEntry.kind
    query = sa.select(*by, sa.func.sum(LedgerEntry.amount)).group_by(*by).order_by(*by)
    query = query.where(LedgerEntry.at >= start, LedgerEntry.at < end, LedgerEntry.amount != 0)
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for currency, kind, amount in db.session.execute(
        query.where(IS_TAKINGS, counts_as_real(LedgerEntry.live))
    ):
        found[currency][_HEADINGS[kind]] += int(amount)
    return found


def _money_in(currency: str, sums: Counter[str]) -> Section:
    headings = dict.fromkeys(each for each in _HEADINGS.values() if each in sums)
    rows = [Row(each, show(sums[each], currency)) for each in headings]
    total = Row("Takings", show(sums.total(), currency), is_total=True)
    return Section(f"Money in {currency}", [*rows, total])


def _sold_between(start: datetime, end: datetime) -> sa.ColumnElement[bool]:
    """It counts orders, since a free seat or one paid by credit has no entry in the ledger."""
    is_ours = Order.channel != Channel.IMPORT
    return sa.and_(Order.paid_at >= start, Order.paid_at < end, is_ours, counts_as_real())


def _number_of_orders(start: datetime, end: datetime) -> int:
    return db.session.scalars(sa.select(sa.func.count()).where(_sold_between(start, end))).one()


def _what_sold(start: datetime, end: datetime) -> list[Row]:
    """A bundle counts as itself, and add-ons are left out."""
    sold = sa.select(Order.id).where(_sold_between(start, end))
    number = sa.func.count(Line.id)
    query = sa.select(ProductRow.name, number).join_from(Line, Line.product)
    query = query.where(Line.order_id.in_(sold), Line.parent_id.is_(None))
    query = query.group_by(ProductRow.id).order_by(number.desc(), ProductRow.name)
    return [Row(name, f"{number:,}") for name, number in db.session.execute(query)]


def _todays_classes(shop: Catalogue) -> list[Section]:
    if not any(each.kind.has_dates for each in shop.products.values()):
        return []
    rows = [
        Row(
            f"{shop.products[date.product].name} at {shop.time(date.starts_at)}",
            "Cancelled" if date.cancelled_at else f"{date.sold} of {date.capacity} sold",
            [("Roster", absolute_url(f"/staff/dates/{date.ref}/roster"))],
        )
        for date in dates.availability(dates.on_day_from(shop.midnight_before(clock.now())))
    ]
    return [Section("Today's classes", rows or [Row("None.")])]
