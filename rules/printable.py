"""A document as words and tables, which a page and a PDF both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Table:
    """Its first column is words, and the others are figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    totals: Sequence[Sequence[str]] = ()
    note: str = ""


@dataclass(frozen=True)
class Printable:
    title: str
    dated: datetime
    # Side by side, under the title: a label, and text that may have several lines.
    blocks: Sequence[tuple[str, str]]
    tables: Sequence[Table]
    remarks: Sequence[str] = ()
    warning: str = ""
