"""Find a file's table, and its headings if it has any."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from rules.errors import Invalid
from rules.importing.layout import Layout, whole_number
from rules.sheet_limits import ROWS_ABOVE_THE_DATA, Sheet, require_few_enough


@dataclass(frozen=True)
class Table:
    layout: Layout
    headings: list[str]
    rows: Sheet
    # Titles. If no heading is known, also the row that may be the headings.
    above: Sheet = field(default_factory=list)
    sheet: str = ""  # its name, if the workbook has others

    @cached_property
    def has_known_headings(self) -> bool:
        return bool(self.layout.headings_in(self.headings))

    @cached_property
    def source(self) -> str | None:
        return self.layout.source_of(self.headings)


def find_table(sheets: Mapping[str, Sheet], layout: Layout) -> Table:
    tables = {name: _table(sheet, layout) for name, sheet in sheets.items() if sheet}
    if not tables:
        raise Invalid("The file is empty.")
    likely = [name for name, table in tables.items() if _has_people(table)]
    if not likely:
        likely = [name for name, table in tables.items() if table.rows]
    # A short list of teachers must not win over the class, just by having headings that we know.
    longest = max((len(tables[name].rows) for name in likely), default=0)
    likely += [
        name
        for name, table in tables.items()
        if name not in likely and len(table.rows) > longest and table.headings[1:]
    ]
    if len(likely) > 1:
        raise Invalid(
            f"Several sheets could be the one: {', '.join(likely)}. Save the right one by itself."
        )
    name = likely[0] if likely else next(iter(tables))
    require_few_enough(tables[name].rows)
    return replace(tables[name], sheet=name if len(tables) > 1 else "")


def _has_people(table: Table) -> bool:
    emails = sum(any("@" in cell for cell in cells) for _, cells in table.rows)
    return (table.has_known_headings and bool(table.rows)) or emails > len(table.rows) / 2


def _table(sheet: Sheet, layout: Layout) -> Table:
    top = [cells for _, cells in sheet[:ROWS_ABOVE_THE_DATA]]
    known = [layout.headings_in(cells) for cells in top]
    if any(known):
        best = known.index(max(known))
        return Table(layout, top[best], sheet[best + 1 :], sheet[:best])
    first = next((n for n, cells in enumerate(top) if sum(map(bool, cells)) > 1), 0)
    width = max(len(cells) for _, cells in sheet)
    if any("@" in cell or whole_number(cell) for cell in top[first]):
        return Table(layout, [""] * width, sheet[first:], sheet[:first])
    headings = top[first] + [""] * (width - len(top[first]))
    return Table(layout, headings, sheet[first + 1 :], sheet[: first + 1])
