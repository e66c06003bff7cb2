"""Months, in the shop's time zone.

A month that is over keeps its bounds, and what was owed then.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import chain, count
from typing import Any

import sqlalchemy as sa
from dateutil.relativedelta import relativedelta

from gateways import clock
from models import BalanceEntry, LedgerEntry, MonthRow, ProductRow
from models.database import db, rows_changed, transaction, upsert
from rules.closing import Closing
from rules.errors import NotFound
from services.books import liabilities
from services.catalogue import catalogue
from services.context import accounts

# Time for transactions that began before midnight to commit.
_CLOSED_AFTER = timedelta(minutes=2)


@dataclass(frozen=True)
class Month:
    first_day: date
    start: datetime
    end: datetime

    @property
    def name(self) -> str:
        return f"{self.first_day:%Y-%m}"

    @property
    def title(self) -> str:
        return f"{self.first_day:%B %Y}"

    @property
    def is_over(self) -> bool:
        return self.end <= clock.now()

    def has(self, moment: Any) -> sa.ColumnElement[bool]:
        return sa.and_(moment >= self.start, moment < self.end)


def named(name: str) -> Month:
    if not re.fullmatch(r"2[01][0-9]{2}-(0[1-9]|1[0-2])", name):
        raise NotFound("Name a month as year-month, such as 2030-01.")
    return _month(date.fromisoformat(f"{name}-01"), _kept_starts())


def current() -> Month:
    return _month(_first_day_of(clock.now()), _kept_starts())


def before(month: Month) -> Month:
    return _month(month.first_day - relativedelta(months=1), _kept_starts())


def so_far() -> list[Month]:
    """Newest first, back to the first in which money or a balance moved."""
    firsts = (
        sa.select(sa.func.min(LedgerEntry.at)),
        sa.select(BalanceEntry.at).order_by(BalanceEntry.id).limit(1),
    )
    began = min(filter(None, [clock.now(), *map(db.session.scalar, firsts)]))
    starts, day = _kept_starts(), _first_day_of(clock.now())
    found = [_month(day, starts)]
    while found[-1].start > began:
        found.append(_month(found[-1].first_day - relativedelta(months=1), starts))
    return found


def closing_of(month: Month) -> Closing:
    """For a month that is not over, it is as things are now. A live shop leaves out test orders."""
    kept = db.session.scalar(sa.select(MonthRow.closing).filter_by(name=month.name))
    found = kept or _close(month)
    owed = [each for each in found.owed if each.live or not accounts().live]
    return replace(found, owed=owed, product_names=_told_apart(found.product_names))


def _told_apart(names: dict[int, str]) -> dict[int, str]:
    """Of two products with one name, the later is "Name (2)"."""
    found: dict[str, int] = {}
    for product_id, name in sorted(names.items()):
        labels = chain([name], (f"{name} ({number})" for number in count(2)))
        found[next(each for each in labels if each not in found)] = product_id
    return {product_id: label for label, product_id in found.items()}


def _close(month: Month) -> Closing:
    names = dict(db.session.execute(sa.select(ProductRow.id, ProductRow.name)).all())
    return Closing(liabilities.at(month.end), names, catalogue.current().timezone.key)


def keep_up() -> None:
    """Note each month that has begun, and close each that is over."""
    if catalogue.current_if_any() is None:
        return
    is_closed = dict(
        db.session.execute(sa.select(MonthRow.name, MonthRow.closing.is_not(None))).all()
    )
    for month in so_far():
        if month.name not in is_closed:
            begun = upsert(MonthRow).values(name=month.name, starts_at=month.start)
            with transaction():
                db.session.execute(begun.on_conflict_do_nothing(index_elements=["name"]))
        if not is_closed.get(month.name) and month.end + _CLOSED_AFTER <= clock.now():
            closing = _close(month)
            still_open = sa.update(MonthRow).where(
                MonthRow.name == month.name, MonthRow.closing.is_(None)
            )
            with transaction():
                rows_changed(still_open.values(closing=closing))


def _kept_starts() -> dict[str, datetime]:
    return dict(db.session.execute(sa.select(MonthRow.name, MonthRow.starts_at)).all())


def _first_day_of(moment: datetime) -> date:
    return catalogue.current().day_of(moment).replace(day=1)


def _month(first_day: date, kept: dict[str, datetime]) -> Month:
    def start(day: date) -> datetime:
        midnight = catalogue.current().start_of(day)
        return kept.get(f"{day:%Y-%m}") or midnight.astimezone(UTC)

    return Month(first_day, start(first_day), start(first_day + relativedelta(months=1)))
