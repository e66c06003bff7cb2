"""A file as staff see it before it is imported: its columns, its deciding values and its rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from rules.errors import Invalid
from rules.importing.columns import Column, columns_of
from rules.importing.layout import ANYWAY, IGNORE, NO, PEOPLE, Answers, Deciding
from rules.importing.rows import Row
from rules.importing.sifting import rows_of
from rules.importing.tables import Table
from rules.wording import count

A_MOMENT = "a date or time"  # all of which are one value
_MOMENT = re.compile(
    r"(?=.*(\d:\d\d|\d[-/.]\d+[-/.]\d))[-\d\s:./,+TZ]{,40}([ap]m|UTC)?", re.IGNORECASE
)
_MOST_RANGES_NAMED = 20


class Unsettled(Invalid):
    """Staff have questions to answer."""


@dataclass
class Value:
    role: str
    key: str
    text: str  # as it is first written
    meaning: str | None = None
    rows: list[int] = field(default_factory=list)
    is_question: bool = False  # it has no meaning, and some row needs one
    why_asked: str = ""


@dataclass(frozen=True)
class Review:
    table: Table
    answers: Answers
    columns: list[Column]
    values: list[Value]
    rows: list[Row]

    @property
    def has_people(self) -> bool:
        return any(column.role in PEOPLE for column in self.columns)

    @property
    def read_as(self) -> str:
        sheet = f", from the sheet {self.table.sheet} alone" if self.table.sheet else ""
        return f"Read as {self.table.source or 'a spreadsheet'}{sheet}."

    @property
    def unused(self) -> list[str]:
        return [column.label for column in self.columns if column.role == IGNORE]

    @property
    def questions(self) -> list[str]:
        """How many there are of each kind."""
        numbers = {
            "column": sum(column.role is None for column in self.columns),
            "value": sum(value.is_question for value in self.values),
            "row": sum(bool(row.question) for row in self.rows),
        }
        return [count(number, noun) for noun, number in numbers.items() if number]

    def require_settled(self) -> None:
        if questions := self.questions:
            raise Unsettled(f"Still to be decided: {', '.join(questions)}.")
        if not self.has_people:
            raise Unsettled("No column has names or email addresses.")


def review(table: Table, answers: Answers, known_names: Collection[str] = ()) -> Review:
    columns = columns_of(table, answers)
    roles = {each.role: each.index for each in columns if each.role and each.role != IGNORE}
    rows = rows_of(table, roles, answers, known_names) if roles.keys() & PEOPLE else []
    candidates = [row for row in rows if row.answer == ANYWAY or not row.left_out]
    values: list[Value] = []
    of_row: dict[int, list[tuple[Value, Deciding]]] = defaultdict(list)
    for role, how in table.layout.deciding.items():
        in_column = ((row, row.fields[role]) for row in candidates if role in roles)
        found = list(how.found_in(candidates) if how.found_in else in_column)
        by_key = _values(role, found, table, answers)
        values += by_key.values()
        for row, text in found:
            row.meanings[role] = (value := by_key[key_of(text)]).meaning
            of_row[row.number].append((value, how))
    for row in candidates:
        _decide(row, of_row[row.number])
    return Review(table, answers, columns, values, rows)


def key_of(text: str) -> str:
    return A_MOMENT if _MOMENT.fullmatch(text) else text.casefold().replace("_", " ")


def ranges(numbers: Iterable[int], *, whole: bool = False) -> str:
    """Such as 4-7,9."""
    found = list(_runs(numbers))
    is_cut = not whole and len(found) > _MOST_RANGES_NAMED
    return ",".join([*found[:_MOST_RANGES_NAMED], "…"] if is_cut else found)


def _runs(numbers: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]):
        first, *others = (number for _, number in run)
        yield f"{first}-{others[-1]}" if others else str(first)


def _values(
    role: str, found: list[tuple[Row, str]], table: Table, answers: Answers
) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for row, text in found:
        key = key_of(text)
        if key not in values:
            values[key] = Value(role, key, key if key == A_MOMENT else text)
        values[key].rows.append(row.number)
    how, given, source = table.layout.deciding[role], answers.values.get(role, {}), table.source
    for key, value in values.items():
        value.meaning = given.get(key) or how.sure(key, values, source)
        value.why_asked = "" if value.meaning else how.why_asked(value.text)
    return values


def _decide(row: Row, values: list[tuple[Value, Deciding]]) -> None:
    for value, how in values:
        if how.leaves_out and value.meaning in (NO, "0"):
            row.left_out = row.left_out or f"it has “{value.text}” under {value.role}"
            if how.counts:
                row.fault = f"it has no {value.role}"
    for value, how in values:
        # Staff can overrule whether it comes in, but must still say how many it is for, or what.
        only_admits = how.leaves_out and not (how.counts or how.found_in)
        is_needed = not (row.answer == ANYWAY and only_admits)
        if value.meaning is None and is_needed and not row.is_out:
            row.waits_for_value = True
            # A doubtful row may be a note, so its values are asked about only once staff have kept
            # it.
            value.is_question |= not row.question
