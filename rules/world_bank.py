"""Read the World Bank's download into our table of price levels."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from decimal import Decimal
from io import BytesIO

from babel.core import get_global

from rules.countries import known_country
from rules.errors import Invalid
from rules.price_levels import INDICATOR, Level, Levels
from rules.sheet_limits import Sheet

LARGEST_FILE = 10_000_000
# The real table has over 200. With far fewer, most of the world would lose its discount.
_FEWEST_COUNTRIES = 100
_BELIEVABLE = Decimal(2), Decimal(1000)
_ITS_OWN_CODES = {"XKX": "XK"}
_COLUMNS = "country code", "indicator code"


def unpacked(content: bytes) -> bytes:
    """The CSV file of figures, taken out of the World Bank's ZIP file if that is what was given."""
    if len(content) > LARGEST_FILE:
        raise Invalid("The file is larger than 10 MB.")
    if not zipfile.is_zipfile(BytesIO(content)):
        return content
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            names = [name for name in archive.namelist() if re.search(r"(^|/)API_.*csv$", name)]
            return archive.open(names[0]).read(LARGEST_FILE + 1) if names else content
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise Invalid("The ZIP file is damaged. Download it again.") from None


def levels_in(sheets: Iterable[Sheet]) -> Levels:
    levels = {code: level for sheet in sheets for code, level in _latest_figures(sheet)}
    if len(levels) < _FEWEST_COUNTRIES:
        raise Invalid(
            f"It has figures of {INDICATOR} for {len(levels)} countries, and the World Bank's "
            "download has about 200, under Country Code, Indicator Code and a column for each year."
        )
    return levels


def _latest_figures(sheet: Sheet) -> Iterator[tuple[str, Level]]:
    headings: list[str] = []
    for number, cells in sheet:
        if not set(_COLUMNS) <= set(headings):  # some lines of titles come first
            headings = [cell.lower() for cell in cells]
            continue
        row = dict(zip(headings, cells, strict=False))
        country, indicator = (row.get(name, "").upper() for name in _COLUMNS)
        years = [name for name, cell in row.items() if cell and re.fullmatch("[0-9]{4}", name)]
        if (code := _two_letters(country)) and indicator == INDICATOR and years:
            yield code, Level(_level(row[max(years)], number), int(max(years)))


def _two_letters(three: str) -> str | None:
    """None for the World Bank's groups of countries."""
    codes = get_global("territory_aliases").get(three, [_ITS_OWN_CODES.get(three)])
    return known_country(codes[0]) if len(codes) == 1 else None


def _level(cell: str, row: int) -> Decimal:
    # No level reaches a thousand, so a comma can only be a decimal one.
    if re.fullmatch(r"[0-9]{1,3}([.,][0-9]+)?", cell):
        level = Decimal(cell.replace(",", "."))
        if _BELIEVABLE[0] <= level <= _BELIEVABLE[1]:
            return round(level, 1)
    raise Invalid(f"Row {row} has {cell[:30]!r}, where a price level such as 46.2 belongs.")
