"""What a sheet is, and how large it may be. A worker needs these without the reader's libraries."""

from rules.errors import Invalid

LARGEST_MEGABYTES = 10
MOST_ROWS = 50_000
ROWS_ABOVE_THE_DATA = 30  # titles, and the header

# Each row that is not empty, with its number as a spreadsheet shows it.
Sheet = list[tuple[int, list[str]]]


def require_few_enough(rows: Sheet, spare: int = 0) -> None:
    if len(rows) > MOST_ROWS + spare:
        raise Invalid(f"The file has more than {MOST_ROWS:,} rows.")
