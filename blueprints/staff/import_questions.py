"""An import's preview as a form.

Only what staff change on it becomes an answer, so a row that they leave alone still follows its
values.
"""

from dataclasses import dataclass
from math import ceil

from flask import request
from pydantic import TypeAdapter

from rules.errors import Invalid
from rules.importing.layout import ANYWAY, IGNORE, NO, YES, Answers, Layout
from rules.importing.review import Review, Value
from rules.importing.rows import Row
from rules.wording import count, spaced

ROWS_TO_A_PAGE = 100
_MOST_VALUES = 100
_NUMBERS_OFFERED = 51
# The form sends back what each field first showed, so that changes can be told. A value's field is
# named by a number, since a cell may hold anything, so it also sends its role and key.
_SHOWN = TypeAdapter(dict[str, list[str]])


@dataclass(frozen=True)
class Questions:
    """What the template needs, for one page of rows."""

    review: Review
    page: int

    @property
    def pages(self) -> int:
        return max(1, ceil(len(self.review.rows) / ROWS_TO_A_PAGE))

    @property
    def rows(self) -> list[Row]:
        start = (self.page - 1) * ROWS_TO_A_PAGE
        return self.review.rows[start : start + ROWS_TO_A_PAGE]

    @property
    def values(self) -> list[Value]:
        every = self.review.values
        if len(every) <= _MOST_VALUES:
            return every
        return sorted(every, key=lambda value: not value.is_question)[:_MOST_VALUES]

    @property
    def roles(self) -> dict[str, str]:
        known = {role: spaced(role).capitalize() for role in self.review.table.layout.headings}
        return known | {IGNORE: "Not needed"}

    def meanings(self, value: Value) -> dict[str, str]:
        how = self.review.table.layout.deciding[value.role]
        numbers = {*range(_NUMBERS_OFFERED if how.counts else 0)}
        numbers |= {int(value.meaning)} if value.meaning and value.meaning.isdigit() else set()
        return {**how.words, **{str(each): count(each, how.counts) for each in sorted(numbers)}}

    def tick(self, row: Row) -> str:
        """What its box answers when it is ticked."""
        return ANYWAY if row.left_out else YES

    @property
    def undecided(self) -> list[int]:
        return [row.number for row in self.review.rows if row.question]

    @property
    def shown(self) -> str:
        fields = {f"column-{it.index}": [it.role or ""] for it in self.review.columns}
        for place, value in enumerate(self.values):
            fields[f"value-{place}"] = [value.meaning or "", value.role, value.key]
        for row in (each for each in self.rows if not each.came_before or each.is_out):
            fields[f"row-{row.number}"] = [
                {True: self.tick(row), False: NO, None: ""}[row.comes_in]
            ]
        return _SHOWN.dump_json(fields).decode()


def page_to_show(review: Review, asked: int | None, last_shown: int) -> int:
    """The page that was asked for, or else the first that has a question."""
    places = (place for place, row in enumerate(review.rows) if row.question)
    page = asked or next((place // ROWS_TO_A_PAGE + 1 for place in places), last_shown)
    return max(1, min(page, Questions(review, 1).pages))


def answers_sent(layout: Layout) -> Answers:
    answers = Answers()
    try:
        if (the_rest := request.form.get("the-rest")) in (YES, NO):
            undecided = map(int, request.form["undecided"].split())
            answers.rows = dict.fromkeys(undecided, the_rest)
        for name, (was, *about) in _SHOWN.validate_json(request.form["shown"]).items():
            kind, _, number = name.partition("-")
            # A box that is not ticked is not sent.
            now = request.form.get(name, NO if kind == "row" and was else "")
            if now and now != was:
                _add(answers, layout, kind, int(number), about, now)
    except (ValueError, LookupError):
        raise Invalid("That form could not be read. Reload the page, and try again.") from None
    return answers


def _add(
    answers: Answers, layout: Layout, kind: str, number: int, about: list[str], now: str
) -> None:
    if kind == "row" and now in (YES, NO, ANYWAY):
        answers.rows[number] = now
    elif kind == "column" and now in (*layout.headings, IGNORE):
        answers.columns[number] = now
    elif kind == "value" and layout.deciding[about[0]].can_mean(now):
        role, key = about
        answers.values.setdefault(role, {})[key] = now
