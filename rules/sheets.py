"""Read a CSV file or an Excel workbook into rows of text.

A small file can ask for gigabytes, so the shop calls this through `gateways.sheet_reader`.
"""

import csv
import zipfile
from collections.abc import Iterable
from io import BytesIO, StringIO
from itertools import islice

import chardet
import clevercsv
from python_calamine import CalamineError, CalamineWorkbook

from rules.errors import Invalid
from rules.sheet_limits import (
    LARGEST_MEGABYTES,
    MOST_ROWS,
    ROWS_ABOVE_THE_DATA,
    Sheet,
    require_few_enough,
)
from rules.text import one_line

_SAMPLE = 10_000


def read_sheets(content: bytes) -> dict[str, Sheet]:
    if len(content) > LARGEST_MEGABYTES * 1_000_000:
        raise Invalid(f"The file is larger than {LARGEST_MEGABYTES} MB.")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an old or password-protected Excel file. Save it as XLSX or CSV.")
    return _workbook(content) if content.startswith(b"PK\x03\x04") else {"": _csv(content)}


def _csv(content: bytes) -> Sheet:
    allowed = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    found = chardet.detect(content, include_encodings=allowed, max_bytes=len(content) or 1)
    try:
        text = content.decode(found["encoding"] or "")
    except (UnicodeDecodeError, LookupError):
        raise Invalid(
            "The file is not text that we can read. Save it as CSV in UTF-8, or as XLSX."
        ) from None
    if "\0" in text:
        raise Invalid(
            "The file has NUL bytes, so it is not plain text. Save it again as CSV or XLSX."
        )
    dialect = clevercsv.Detector().detect(text[:_SAMPLE], delimiters=[",", ";", "\t"])
    separator = (dialect and dialect.delimiter) or ","
    reader = csv.reader(
        StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return _filled(reader)
    except csv.Error as error:
        raise Invalid(
            f"A quotation mark is out of place at or before line {reader.line_num} ({error})."
        ) from None


def _workbook(content: bytes) -> dict[str, Sheet]:
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise zipfile.BadZipFile
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        return {
            name: _filled(
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            )
            for name in book.sheet_names
        }
    except (zipfile.BadZipFile, CalamineError, RuntimeError, EOFError) as error:
        if str(error).startswith("Cell limit exceeded"):
            raise MemoryError from None  # as it would be, had calamine tried
        raise Invalid(
            "The file is not an XLSX workbook that we can read. Save it again as XLSX or CSV."
        ) from None


def _filled(rows: Iterable[Iterable[object]]) -> Sheet:
    texts = (
        (number, [_text(cell) for cell in row]) for number, row in enumerate(rows, 1) if any(row)
    )
    most = MOST_ROWS + ROWS_ABOVE_THE_DATA
    sheet = list(islice((row for row in texts if any(row[1])), most + 1))
    require_few_enough(sheet, ROWS_ABOVE_THE_DATA)
    return sheet


def _text(cell: object) -> str:
    if not (isinstance(cell, float) and cell.is_integer()):
        return one_line(str(cell))
    # Excel keeps 15 digits. A longer number keeps its exponent, for the reader to refuse.
    return f"{cell:.0f}" if abs(cell) < 1e15 else f"{cell:E}"
