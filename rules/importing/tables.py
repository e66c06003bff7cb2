"""Find a file's table, and its headings if it has any."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rules.errors import Invalid
from rules.importing.layout import PEOPLE, Layout, whole_number
from rules.sheets import ROWS_ABOVE_THE_DATA, Sheet, require_few_enough


@dataclass(frozen=True)
class Table:
    layout: Layout
    headings: list[str]
    rows: Sheet
    # Titles. If no heading is known, also the row that may be the headings.
    above: Sheet = field(default_factory=list)

    @property
    def has_known_headings(self) -> bool:
        return bool(self.layout.guess(self.headings).keys() & PEOPLE)

    @property
    def source(self) -> str | None:
        return self.layout.source_of(self.headings)


def find_table(sheets: Mapping[str, Sheet], layout: Layout) -> Table:
    tables = {name: _table(sheet, layout) for name, sheet in sheets.items() if sheet}
    if not tables:
        raise Invalid("The file is empty.")
    likely = [name for name, table in tables.items() if _has_people(table)]
    if not likely:
        likely = [name for name, table in tables.items() if table.rows]
    if len(likely) > 1:
        raise Invalid(
            f"Several sheets could be the one: {', '.join(likely)}. Save the right one by itself."
        )
    table = tables[likely[0] if likely else next(iter(tables))]
    require_few_enough(table.rows)
    return table


def _has_people(table: Table) -> bool:
    emails = sum(any("@" in cell for cell in cells) for _, cells in table.rows)
    return (table.has_known_headings and bool(table.rows)) or emails > len(table.rows) / 2


def _table(sheet: Sheet, layout: Layout) -> Table:
    top = [cells for _, cells in sheet[:ROWS_ABOVE_THE_DATA]]

    def known_in(index: int) -> int:
        guess = layout.guess(top[index])
        is_someones = any("@" in cell for cell in top[index])
        return len(guess) if guess.keys() & PEOPLE and not is_someones else 0

    if known_in(best := max(range(len(top)), key=known_in)):
        return Table(layout, top[best], sheet[best + 1 :], sheet[:best])
    first = next((n for n, cells in enumerate(top) if sum(map(bool, cells)) > 1), 0)
    width = max(len(cells) for _, cells in sheet)
    if any("@" in cell or whole_number(cell) for cell in top[first]):
        return Table(layout, [""] * width, sheet[first:], sheet[:first])
    headings = top[first] + [""] * (width - len(top[first]))
    return Table(layout, headings, sheet[first + 1 :], sheet[: first + 1])
