"""A document as words and tables, which a page and a PDF both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rules.language import ENGLISH


@dataclass(frozen=True)
class Table:
    """Its first column is words, and the others are figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    totals: Sequence[Sequence[str]] = ()
    note: str = ""


@dataclass(frozen=True)
class Letterhead:
    """The shop's brand as it is today. Unlike a document's content, it may change afterwards."""

    colour: str = ""
    logo: bytes = b""  # a PNG
    contact: str = ""


@dataclass(frozen=True)
class Printable:
    title: str
    dated: datetime
    # Side by side, under the title: a label, and text that may have several lines.
    blocks: Sequence[tuple[str, str]]
    tables: Sequence[Table]
    remarks: Sequence[str] = ()
    warning: str = ""
    language: str = ENGLISH
    page_label: str = "Page {page} of {pages}"
