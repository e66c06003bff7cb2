"""How dear life is in each country, from the World Bank."""

import csv
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import NamedTuple

INDICATOR = "PA.NUS.PRVT.PLI"
# Counted back from the table's newest figure, so that no price changes by itself at New Year.
_YEARS_OF_USE = 6


class Level(NamedTuple):
    level: Decimal  # the United States is 100
    year: int


Levels = Mapping[str, Level]


@cache
def bundled() -> Levels:
    return from_csv((Path(__file__).parent / "data" / "price-levels.csv").read_text())


def from_csv(text: str) -> Levels:
    rows = csv.DictReader(text.splitlines())
    return {row["country"]: Level(Decimal(row["level"]), int(row["year"])) for row in rows}


def as_csv(levels: Levels) -> str:
    rows = (f"{code},{level},{year}\n" for code, (level, year) in sorted(levels.items()))
    return "".join(["country,level,year\n", *rows])


def newest_year(levels: Levels) -> int:
    return max(each.year for each in levels.values())


def recent(levels: Levels) -> Levels:
    too_old = newest_year(levels) - _YEARS_OF_USE
    return {code: each for code, each in levels.items() if each.year > too_old}
