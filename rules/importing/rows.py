"""A table's rows. People keep totals, headings and notes among them, and those are asked about."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from rules.importing.layout import BLANKS, Answers, whole_number
from rules.importing.tables import Table
from rules.text import NAME_LENGTH, folded

_TOTALS = ("total", "totals", "grand total")
_UNLIKE_A_NAME = re.compile(r"[\d:?!=*#]|\btotals?\b|(\S+ ){5}", re.IGNORECASE)
_PLUS_GUESTS = re.compile(r"(\+ ?|\bplus |\bx ?|×)[1-9]\b(?![\s(.-]*\d)", re.IGNORECASE)
_SEVERAL_NAMES = re.compile(r"[&+]| and ", re.IGNORECASE)


@dataclass
class Row:
    number: int
    cells: list[str]
    fields: dict[str, str]  # by role
    answer: bool | None
    # What its deciding values mean, by role. One that is not settled is None.
    meanings: dict[str, str | None] = field(default_factory=dict)
    # Each of these is a reason, or empty. Only a row with a fault cannot be ticked.
    left_out: str = ""
    doubt: str = ""
    fault: str = ""
    note: str = ""
    waits_for_value: bool = False
    came_before: bool = False

    @property
    def name(self) -> str:
        parts = (self.fields.get(role, "") for role in ("first_name", "last_name"))
        return self.fields.get("name") or " ".join(parts).strip()

    @property
    def email(self) -> str:
        return self.text_of("email")

    def text_of(self, role: str) -> str:
        text = self.fields.get(role, "")
        return "" if text.casefold() in BLANKS else text

    @property
    def comes_in(self) -> bool | None:
        """None while it is undecided."""
        if self.answer is False or (self.left_out and self.answer is None):
            return False
        return None if self.question or self.waits_for_value else True

    @property
    def question(self) -> str:
        if self.answer is None:
            return "" if self.left_out else self.fault or self.doubt
        return self.fault if self.answer else ""


def rows_of(
    table: Table, roles: Mapping[str, int], answers: Answers, known_names: Collection[str]
) -> list[Row]:
    """`known_names` have been imported before, so they are no headings."""

    def read(number: int, cells: list[str]) -> Row:
        fields = {role: cells[index] if index < len(cells) else "" for role, index in roles.items()}
        row = Row(number, cells, fields, answers.rows.get(number))
        if any(cells[len(table.headings) :]):
            row.fault = "it has more cells than the header, so a comma may lack its quotation marks"
        elif len(row.name) > NAME_LENGTH:
            row.fault = f"the name is longer than {NAME_LENGTH} characters"
        return row

    above, body = ([read(*each) for each in part] for part in (table.above, table.rows))
    for row in above:
        if not table.has_known_headings:
            row.doubt = "it may be a title or the headings"
        elif "@" in row.email:
            row.doubt = "it is above the headings"
        else:
            row.left_out = "it is above the headings"
    _Sifter(table, body, roles, answers, known_names).sift()
    return above + body


class _Sifter:
    def __init__(
        self,
        table: Table,
        rows: list[Row],
        roles: Mapping[str, int],
        answers: Answers,
        known_names: Collection[str],
    ) -> None:
        self._table, self._rows, self._known_names = table, rows, known_names
        self._group, self._quantity = table.layout.group, table.layout.quantity
        self._warning = re.compile(rf"\b({'|'.join(table.layout.warnings)})\b", re.IGNORECASE)
        # An export's other columns are its own business, and staff have seen to those they chose.
        settled = {*roles.values(), *answers.columns}
        others = range(0 if table.source else len(table.headings))
        self._remarks = [index for index in others if index not in settled]
        # What is odd in one sheet is usual in another.
        names = [row.name for row in rows if row.name]
        self._odd_is_usual = sum(map(_is_odd, names)) > max(2, len(names) * 0.9)
        self._capitals_are_usual = sum(map(str.isupper, names)) > len(names) / 2
        self._has_details = any(map(self._details_of, rows))
        self._has_emails = any("@" in row.email for row in rows)
        self._last_counted = next((row for row in rows[::-1] if row.text_of(self._quantity)), None)

    def sift(self) -> None:
        groups: set[str] = set()
        counts, total, divider = 0, 0, None
        for row in self._rows:
            group, count = row.text_of(self._group), whole_number(row.text_of(self._quantity))
            is_sum = counts > 1 and count == str(total)
            is_someone = "@" in row.email or bool(group and (row.name or group in groups))
            if row.cells == self._table.headings:
                row.left_out = "it repeats the header"
            elif not is_someone and self._divides(row, is_sum):
                divider = row
            elif not row.left_out:
                below = divider and f"it comes below row {divider.number}, which may end the list"
                row.doubt = below or row.doubt or self._remark_on(row)
                counts, total = counts + bool(count), total + int(count or 0)
                groups.add(group)

    def _divides(self, row: Row, is_sum: bool) -> bool:
        """For a row with no email address or number. Whether it may be a total or a heading."""
        name = row.name
        if name.casefold().rstrip(":") in _TOTALS or (is_sum and not (name or row.email)):
            row.left_out = "it is a total"
        elif not any(row.fields.values()):
            row.left_out = "it has no name or email address"
            return any(self._warning.search(cell) for cell in row.cells)
        elif not (name or row.email):
            row.doubt = "it has no name or email address"
        elif folded(name) in self._known_names:
            return False
        elif is_sum and (self._has_emails or row is self._last_counted):
            row.doubt = "it may be a total"
        elif self._stands_out(row):
            row.doubt = "it may be a heading or a note"
        return bool(row.left_out or row.doubt) and not row.answer

    def _stands_out(self, row: Row) -> bool:
        is_alone = sum(map(bool, row.fields.values())) == 1
        return bool(
            (is_alone and self._has_details and not row.email)
            or (_is_odd(row.name) and not self._odd_is_usual)
            or (is_alone and row.name.isupper() and not self._capitals_are_usual)
            or (is_alone and self._warning.search(row.name))
        )

    def _details_of(self, row: Row) -> bool:
        return any(map(row.text_of, ("email", self._quantity, self._group)))

    def _remark_on(self, row: Row) -> str:
        texts = [row.name, *(row.cells[index] for index in self._remarks if index < len(row.cells))]
        if found := next(filter(None, map(self._warning.search, texts)), None):
            return f"it says “{found[0]}”"
        if row.email and "@" not in row.email:
            return "it has something else in place of an email address"
        is_for_one = whole_number(row.text_of(self._quantity) or "1") == "1"
        says_more = _SEVERAL_NAMES.search(row.name) or any(map(_PLUS_GUESTS.search, texts))
        if is_for_one and says_more and not self._table.source:
            return "it counts as one, but may be for more people"
        return ""


def _is_odd(name: str) -> bool:
    return bool(_UNLIKE_A_NAME.search(name))
