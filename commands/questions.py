"""An import's questions on the command line, and the options that answer them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from shlex import quote
from typing import Any, TypeVar

import click

from rules.errors import Invalid
from rules.importing.layout import ANYWAY, IGNORE, NO, YES, Answers, Deciding
from rules.importing.review import Review, Value, key_of, ranges
from rules.importing.tables import Table
from rules.passes import bare

_Command = TypeVar("_Command", bound=Callable[..., Any])
_MOST_ON_A_LINE = 3
_OPTIONS = {
    "--column": ("COLUMN=ROLE", "Say what a column holds. Name it by its heading or number."),
    "--value": ("ROLE:VALUE=MEANING", "Say what a value means, as in paid:cash=yes."),
    "--take": ("ROWS", "Treat these doubtful rows, such as 4,7-9, like any other."),
    "--take-anyway": ("ROWS", "Import these rows even if they are unpaid or cancelled."),
    "--skip": ("ROWS", "Leave these rows out."),
}


def options(command: _Command) -> _Command:
    for name, (form, says) in reversed(_OPTIONS.items()):
        command = click.option(name, multiple=True, metavar=form, help=says)(command)
    return command


def answers_from(table: Table, **given: Sequence[str]) -> Answers:
    """`given` has the values of each option in `_OPTIONS`, under click's name for it."""
    answers = Answers(columns=dict(_column(table, each) for each in given.get("column", ())))
    for option, answer in (("take", YES), ("take_anyway", ANYWAY), ("skip", NO)):
        rows = _rows(table, given.get(option, ()))
        if both := rows & answers.rows.keys():
            raise Invalid(f"Two options name row {ranges(sorted(both))}.")
        answers.rows |= dict.fromkeys(rows, answer)
    for each in given.get("value", ()):
        role, _, rest = each.partition(":")
        text, equals, meaning = rest.rpartition("=")
        role, meaning = role.strip().lower(), meaning.strip()
        if not (equals and (how := table.layout.deciding.get(role))):
            roles = ", ".join(table.layout.deciding)
            raise Invalid(f"--value takes ROLE:VALUE=MEANING, where the role is one of {roles}.")
        meaning = meaning if meaning in how.words else meaning.lower()  # a slug can have capitals
        if not how.can_mean(meaning):
            raise Invalid(f"A value under {role} can mean {' or '.join(_meanings(how))}.")
        answers.values.setdefault(role, {})[key_of(text.strip())] = meaning
    return answers


def _column(table: Table, given: str) -> tuple[int, str]:
    which, _, role = given.rpartition("=")
    role, roles = role.strip().lower(), [*table.layout.headings, IGNORE]
    if role not in roles or not which:
        raise Invalid(f"--column takes COLUMN=ROLE, where the role is one of {', '.join(roles)}.")
    numbered = [n for n in range(len(table.headings)) if which.strip() == str(n + 1)]
    found = numbered or [n for n, text in enumerate(table.headings) if bare(text) == bare(which)]
    if len(found) != 1:
        raise Invalid(f"There is not just one column {which}. Give its number, counting from 1.")
    return found[0], role


def _rows(table: Table, given: Iterable[str]) -> set[int]:
    present, found = {number for number, _ in table.above + table.rows}, set()
    last = max(present, default=0)
    for part in ",".join(given).split(",") if given else ():
        if not (span := re.fullmatch(r" *(\d{1,9})(?: *- *(\d{1,9}))? *", part)):
            raise Invalid(f"Give rows as numbers, such as 4,7-9, and not as {part!r}.")
        named = present.intersection(range(int(span[1]), min(int(span[2] or span[1]), last) + 1))
        if not named:
            raise Invalid(f"The file has no row {part.strip()}.")
        found |= named
    return found


def ask(seen: Review) -> Iterator[str]:
    for column in (each for each in seen.columns if each.role is None):
        number, heading = column.index + 1, f" ({column.heading})" if column.heading else ""
        yield f"Column {number}{heading} has {', '.join(column.examples)}: {column.doubt}."
        yield f"  --column {number}=ROLE or --column {number}={IGNORE}"
    if any(each.role is None for each in seen.columns) or not seen.has_people:
        yield f"A column's role is one of {', '.join(seen.table.layout.headings)}."
        if "status" in seen.table.layout.headings:
            yield (
                "To import only some rows by what a column says, such as one class, call it status."
            )
    for value in (each for each in seen.values if each.is_question):
        shown = f"“{value.text}”" if value.text else "nothing"
        why = value.why_asked or f"we cannot tell what {shown} means under {value.role}"
        yield f"{named(value.rows)}: {why}."
        yield from _ways_to_answer(value, seen.table.layout.deciding[value.role])
    alike = defaultdict(list)
    for row in (each for each in seen.rows if each.question):
        alike[row.question, bool(row.fault)].append(row)
    for (question, is_fault), rows in alike.items():
        numbers = [row.number for row in rows]
        first = ", ".join(filter(None, rows[0].cells))[:60] + (" …" if len(rows) > 1 else "")
        yield f"{named(numbers)} ({first}): {question}."
        every = ranges(numbers, whole=True)
        yield f"  {'Mend the file,' if is_fault else f'--take {every}'} or --skip {every}"


def _ways_to_answer(value: Value, how: Deciding) -> Iterator[str]:
    def option(meaning: str) -> str:
        return f"--value {quote(f'{value.role}:{value.text}={meaning}')}"

    if len(how.words) <= _MOST_ON_A_LINE:
        yield f"  {' or '.join(map(option, _meanings(how)))}"
    else:
        yield f"  {option('MEANING')}, where MEANING is one of {', '.join(how.words)}"


def _meanings(how: Deciding) -> list[str]:
    return [*how.words, *(["NUMBER"] if how.counts else [])]


def named(rows: Sequence[int]) -> str:
    return f"{'Rows' if len(rows) > 1 else 'Row'} {ranges(rows)}"
