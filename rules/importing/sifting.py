"""Tell people from the totals, headings and notes that are kept among them, by each row's shape."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping

from rules.importing.layout import ANYWAY, YES, Answers, whole_number
from rules.importing.rows import Row
from rules.importing.tables import Table
from rules.text import NAME_LENGTH, folded

_BELOW = "it is below row {}, which may end the list"
_TOTALS = ("total", "totals", "grand total")
_UNLIKE_A_NAME = re.compile(r"[\d:?!=*#()]|\btotals?\b", re.IGNORECASE)
_PLUS_GUESTS = re.compile(r"(\+ ?|\bplus |\bx ?|×)[1-9]\b(?![\s(.-]*\d)", re.IGNORECASE)
_SEVERAL_NAMES = re.compile(r"[&+/]| and |\S \S+, \S+ \S", re.IGNORECASE)
_SAYS_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum)( \(?\d+\)?)?:?", re.IGNORECASE)
_TOO_WIDE = "it has more cells than the header, so a comma may lack its quotation marks"
_ADDRESS = re.compile(r"\S+@\S+")

# A row with only a name may be a heading, if it has one of these traits and most rows do not.
_TRAITS: tuple[Callable[[Row], object], ...] = (
    # It has nothing in the columns that are ignored, not even a phone number.
    lambda row: sum(map(bool, row.cells)) == sum(map(bool, row.fields.values())),
    lambda row: row.name.isupper(),
    lambda row: " " not in row.name,
    lambda row: row.name.rpartition(" ")[2].islower(),
)


def rows_of(
    table: Table, roles: Mapping[str, int], answers: Answers, known_names: Collection[str]
) -> list[Row]:
    """`known_names` have been imported before, so a row with one of them is not a heading."""

    def read(number: int, cells: list[str]) -> Row:
        fields = {role: cells[index] if index < len(cells) else "" for role, index in roles.items()}
        row = Row(number, cells, fields, answers.rows.get(number))
        if len(row.name) > NAME_LENGTH:
            row.fault = f"the name is longer than {NAME_LENGTH} characters"
        return row

    above, body = ([read(*each) for each in part] for part in (table.above, table.rows))
    is_below_a_header = False
    for row in above:
        has_a_count = row.name and whole_number(row.text_of(table.layout.quantity))
        if not table.has_known_headings:
            row.doubts.append("it may be a title or the headings")
        elif is_below_a_header or has_a_count or any(map(_ADDRESS.fullmatch, row.cells)):
            row.doubts.append("it is above the headings")
        else:
            row.left_out = "it is above the headings"
        is_below_a_header |= bool(table.layout.headings_in(row.cells))
    if table.layout.goes_by_email:
        _sift_by_email(table, body)
        return above + body
    # Remarks are looked for only in a plain spreadsheet, in columns that staff have not ruled on.
    others = range(0 if table.source else len(table.headings))
    remarks = [n for n in others if n not in roles.values() and n not in answers.columns]
    _Sifter(table, body, remarks, known_names).sift()
    return above + body


def _sift_by_email(table: Table, rows: list[Row]) -> None:
    for row in rows:
        if "@" in row.email:
            row.doubts += [_TOO_WIDE] if any(row.cells[len(table.headings) :]) else []
        elif row.cells == table.headings:
            row.left_out = "it repeats the header"
        elif any(map(_SAYS_TOTAL.fullmatch, row.cells)):
            row.left_out = "it is a total"


class _Sifter:
    def __init__(
        self, table: Table, rows: list[Row], remarks: list[int], known_names: Collection[str]
    ) -> None:
        self._table, self._rows, self._remarks, self._known = table, rows, remarks, known_names
        self._group, self._quantity = table.layout.group, table.layout.quantity
        self._warning = re.compile(rf"\b({'|'.join(table.layout.warnings)})\b", re.IGNORECASE)
        named = [row for row in rows if row.name]
        self._unusual = [it for it in _TRAITS if sum(bool(it(r)) for r in named) < len(named) / 2]
        self._odd_is_usual = sum(map(_is_odd, named)) > max(2, len(named) * 0.9)
        self._has_emails = any("@" in row.email for row in rows)
        self._has_details = self._has_emails or any(map(self._count_in, rows))
        self._last_counted = next(filter(self._count_in, reversed(rows)), None)
        # For the rows so far: how many gave a number of seats, their sum, and the largest.
        self._counted = self._total = self._largest = 0
        self._count_of_group: dict[str, int] = {}

    def sift(self) -> None:
        divider = previous = None
        for row in self._rows:
            if row.cells == self._table.headings:
                row.left_out = "it repeats the header"
            elif self._is_a_total(row):
                row.left_out, divider = "it is a total", row
            elif not any(row.fields.values()):
                row.left_out, divider = "it has no name or email address", row
            else:
                doubt = self._why_it_may_divide(row, previous)
                if doubt and row.answer not in (YES, ANYWAY):
                    row.doubts.append(doubt)
                    divider = row
                else:
                    if divider:
                        row.doubts.append(_BELOW.format(divider.number))
                    row.doubts += self._why_it_may_count_twice(row, previous)
                    self._count_person(row)
                row.doubts += self._remarks_on(row)
            previous = row

    def _count_in(self, row: Row) -> int:
        return int(whole_number(row.text_of(self._quantity)) or 0)

    def _is_sum(self, row: Row) -> bool:
        return self._counted > 1 and self._count_in(row) == self._total

    def _is_a_total(self, row: Row) -> bool:
        if row.email or row.text_of(self._group) in self._count_of_group:
            return False
        return row.name.casefold().rstrip(":") in _TOTALS or (self._is_sum(row) and not row.name)

    def _why_it_may_divide(self, row: Row, previous: Row | None) -> str:
        group = row.text_of(self._group)
        if "@" in row.email or (group and (row.name or group in self._count_of_group)):
            return "it may be another header" if self._is_header(row) else ""
        if not (row.name or row.email):
            return "it has no name or email address"
        if folded(row.name) in self._known:
            return ""
        count = self._count_in(row)
        is_largest = self._has_emails and count >= max(2, self._largest) and self._counted
        if is_largest or (self._is_sum(row) and count > 2 and row is self._last_counted):
            return "it may be a total"
        is_alone = sum(map(bool, row.fields.values())) == 1 and not row.email
        is_after_a_gap = previous and row.number > previous.number + 1
        if (
            (is_alone and (self._has_details or is_after_a_gap or self._warning.search(row.name)))
            or (is_alone and any(trait(row) for trait in self._unusual))
            or (_is_odd(row) and not self._odd_is_usual)
            or self._is_header(row)
        ):
            return "it may be a heading or a note"
        return ""

    def _is_header(self, row: Row) -> bool:
        return "@" not in row.email and self._table.layout.headings_in(row.cells) > 1

    def _why_it_may_count_twice(self, row: Row, previous: Row | None) -> Iterator[str]:
        count, group = self._count_in(row), row.text_of(self._group)
        if count > 1 and self._count_of_group.get(group) == count and not self._table.source:
            yield f"it may only repeat the {self._quantity} of its {self._group}"
        if previous and self._count_in(previous) > 1 and not row.text_of(self._quantity):
            shared = {row.email, group} & {previous.email, previous.text_of(self._group)}
            if any(shared):
                yield f"it may be one of the {self._quantity} in the row above"

    def _count_person(self, row: Row) -> None:
        count, group = self._count_in(row), row.text_of(self._group)
        if group:
            self._count_of_group[group] = count
        if count:
            self._counted += 1
            self._total, self._largest = self._total + count, max(self._largest, count)

    def _remarks_on(self, row: Row) -> Iterator[str]:
        if any(row.cells[len(self._table.headings) :]):
            yield _TOO_WIDE
        texts = [row.name, *(row.cells[n] for n in self._remarks if n < len(row.cells))]
        if found := next(filter(None, map(self._warning.search, texts)), None):
            yield f"it says “{found[0]}”"
        if row.email and "@" not in row.email:
            yield "it has something else in place of an email address"
        if self._table.source:
            return
        says_more = _SEVERAL_NAMES.search(row.name) or any(map(_PLUS_GUESTS.search, texts))
        if says_more and self._count_in(row) <= 1:
            yield "it counts as one, but may be for more people"
        elif re.search(r"[(:]", row.name) and not found and not self._odd_is_usual:
            yield "it has a remark in its name"


def _is_odd(row: Row) -> bool:
    return bool(_UNLIKE_A_NAME.search(row.name))
