"""Lists that can be narrowed to some days, and read a page at a time or whole in small chunks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import Any, Self
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from models.database import db
from rules.search import terms_of

_CHUNK = 500
# A midnight in the calendar's first or last year can overflow on its way to UTC.
_EARLIEST, _LATEST = date(2, 1, 1), date(9998, 12, 31)

# The times that a list can be filtered by, each under its label. The first is the usual one.
Dates = Mapping[str, sa.SQLColumnExpression[Any]]


@dataclass(frozen=True)
class Days:
    """From the start of the first to the end of the last. Either end may be open."""

    first: date | None
    last: date | None
    timezone: ZoneInfo

    def cover(self, moment: sa.SQLColumnExpression[Any]) -> sa.ColumnElement[bool]:
        return sa.and_(
            moment >= self._midnight(self.first) if self.first else sa.true(),
            moment < self._midnight(self.last, days_later=1) if self.last else sa.true(),
        )

    def _midnight(self, day: date, days_later: int = 0) -> datetime:
        day = min(max(day, _EARLIEST), _LATEST) + timedelta(days_later)
        return datetime.combine(day, time(), self.timezone)


@dataclass(frozen=True)
class Query:
    select: sa.Select[*tuple[Any, ...]]
    key: Any  # a unique integer column, by which an export walks the rows
    make: Callable[..., Any] = lambda row: row
    dates: Dates = field(default_factory=dict)

    def where(self, condition: sa.ColumnElement[bool]) -> Self:
        return replace(self, select=self.select.where(condition))

    def __getitem__(self, part: slice) -> Sequence[Any]:
        rows = db.session.execute(self.select.slice(part.start, part.stop))
        return [self.make(*row) for row in rows]

    def __iter__(self) -> Iterator[Any]:
        keyed = self.select.add_columns(self.key).order_by(None).order_by(self.key).limit(_CHUNK)
        rest = keyed
        while rows := db.session.execute(rest).all():
            yield from (self.make(*row[:-1]) for row in rows)
            rest = keyed.where(self.key > rows[-1][-1])


@dataclass(frozen=True)
class Summary:
    """A list whose rows are sums, so that narrowing it changes what is added up."""

    add_up: Callable[[sa.ColumnElement[bool]], Sequence[Any]]
    dates: Dates
    condition: sa.ColumnElement[bool] = field(default_factory=sa.true)

    def where(self, condition: sa.ColumnElement[bool]) -> Self:
        return replace(self, condition=sa.and_(self.condition, condition))

    def __getitem__(self, part: slice) -> Sequence[Any]:
        return self.add_up(self.condition)[part]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.add_up(self.condition))


# Each can be sliced for a page, and looped over for an export.
Listing = Sequence[Any] | Query | Summary


def matching(search: str, *columns: Any) -> sa.ColumnElement[bool]:
    """A search of short lists of codes and emails, which have no accents and need no index."""
    bare = [
        reduce(lambda text, mark: sa.func.replace(text, mark, ""), "-_.@+'", c) for c in columns
    ]
    each_term = (
        sa.or_(*(column.icontains(term, autoescape=True) for column in bare))
        for term in terms_of(search)
    )
    return sa.and_(sa.true(), *each_term)
