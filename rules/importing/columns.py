"""What each of a table's columns is for. One that may change what comes in is asked about."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from rules.errors import Invalid
from rules.importing.layout import BLANKS, IGNORE, Answers, whole_number
from rules.importing.tables import Table
from rules.passes import bare
from rules.wording import spaced

_MOST_COLUMNS = 200
_PHONE = re.compile(r"\+?([ ()-]{,2}\d){9,15}")  # more digits than a date has
_LARGEST_PARTY = 12


@dataclass
class Column:
    index: int
    heading: str
    values: Counter[str]  # of its cells that are not empty
    role: str | None = IGNORE  # None until its doubt is answered
    doubt: str = ""

    @property
    def label(self) -> str:
        return self.heading or f"Column {self.index + 1}"

    @property
    def examples(self) -> list[str]:
        return [text[:40] for text in list(self.values)[:3]]


def columns_of(table: Table, answers: Answers) -> list[Column]:
    columns = _filled(table)
    guessed = {index: role for role, index in table.layout.guess(table.headings).items()}
    with_emails = [each for each in columns if _mostly(each, lambda text: "@" in text)]
    if "email" not in guessed.values() and len(with_emails) == 1:
        guessed.setdefault(with_emails[0].index, "email")
    chosen = Counter(answers.columns.values())
    roles = {n: role for n, role in guessed.items() if not chosen[role]} | answers.columns
    headings = Counter(bare(each.heading) for each in columns if each.heading)
    for column in columns:
        column.role = role = roles.get(column.index, IGNORE)
        if column.index in answers.columns:
            if role != IGNORE and chosen[role] > 1:
                column.doubt = f"only one column can be the {spaced(role)}"
        elif role == IGNORE:
            column.doubt = "" if table.source else _why_it_may_matter(column, table)
        elif headings[bare(column.heading)] > 1:
            column.doubt = f"two columns are headed {column.heading}"
        elif role == table.layout.group and not table.source and _is_of_repeated_words(column):
            column.doubt = f"rows that are alike in it would become one {role}"
        if column.doubt:
            column.role = None
    return columns


def _filled(table: Table) -> list[Column]:
    values: list[Counter[str]] = [Counter() for _ in table.headings]
    rows = table.rows if table.has_known_headings else table.rows or table.above
    for _, cells in rows:
        if cells != table.headings or not table.has_known_headings:
            for counter, cell in zip(values, cells, strict=False):
                if cell:
                    counter[cell] += 1
    columns = [
        Column(index, heading, values[index])
        for index, heading in enumerate(table.headings)
        if heading or values[index]
    ]
    if len(columns) > _MOST_COLUMNS:
        raise Invalid(f"The file has more than {_MOST_COLUMNS} columns.")
    return columns


def _why_it_may_matter(column: Column, table: Table) -> str:
    values = list(column.values)
    counts_the_rows = len(values) > 1 and values == [
        str(n + 1) for n in range(column.values.total())
    ]
    if (
        {text.casefold() for text in values} <= BLANKS
        or table.layout.is_harmless(column.heading)
        or (
            table.has_known_headings
            and (_is_constant(column, table) or _mostly(column, _PHONE.fullmatch))
        )
        or (counts_the_rows and column.index == 0)
    ):
        return ""
    return "it may change who comes in, or how many"


def _is_constant(column: Column, table: Table) -> bool:
    """Whether every row has the same value, and that is no party size, status or email address."""
    if not table.layout.ignores_constants:
        return False
    [value, *others] = column.values
    number = int(whole_number(value) or 0)
    counts = 1 < number <= _LARGEST_PARTY or value.casefold() in table.layout.warnings
    return not (others or counts or "@" in value) and column.values[value] == len(table.rows) > 1


def _is_of_repeated_words(column: Column) -> bool:
    return any(
        times > 1 and text.casefold() not in BLANKS and not re.search(r"[\d@]", text)
        for text, times in column.values.items()
    )


def _mostly(column: Column, test: Callable[[str], object]) -> bool:
    passing = sum(times for text, times in column.values.items() if test(text))
    return passing > column.values.total() / 2
