"""A list that can be read a page at a time, or whole in flat memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import sqlalchemy as sa

from models.database import db
from rules.search import terms_of

_CHUNK = 500


class Listing(Protocol):
    def slice(self, start: int, size: int) -> Sequence[Any]: ...

    def __iter__(self) -> Iterator[Any]: ...


@dataclass(frozen=True)
class InMemory:
    rows: Sequence[Any]

    def slice(self, start: int, size: int) -> Sequence[Any]:
        return self.rows[start : start + size]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)


@dataclass(frozen=True)
class Query:
    select: sa.Select[*tuple[Any, ...]]
    key: Any  # a unique integer column, by which an export walks the rows
    make: Callable[..., Any] = lambda row: row

    def slice(self, start: int, size: int) -> Sequence[Any]:
        return [
            self.make(*row) for row in db.session.execute(self.select.offset(start).limit(size))
        ]

    def __iter__(self) -> Iterator[Any]:
        keyed = self.select.add_columns(self.key).order_by(None).order_by(self.key).limit(_CHUNK)
        rest = keyed
        while rows := db.session.execute(rest).all():
            yield from (self.make(*row[:-1]) for row in rows)
            rest = keyed.where(self.key > rows[-1][-1])


def matching(search: str, *columns: Any) -> sa.ColumnElement[bool]:
    """For short lists of codes and addresses, which have no accents and need no index."""
    bare = [
        reduce(lambda text, mark: sa.func.replace(text, mark, ""), "-_.@+'", c) for c in columns
    ]
    each_term = (
        sa.or_(*(column.icontains(term, autoescape=True) for column in bare))
        for term in terms_of(search)
    )
    return sa.and_(sa.true(), *each_term)
