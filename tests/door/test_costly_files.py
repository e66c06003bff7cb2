"""Small workbooks that ask for a great deal of memory or time."""

import resource
import zipfile
from io import BytesIO

import openpyxl
import pytest

from gateways import sheet_reader
from rules.errors import Invalid
from rules.sheet_limits import MOST_ROWS

UPLOAD = "/staff/dates/wheel-march/import"
XML = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'


def workbook(rows, shared="Name"):
    """`rows` is the sheet's XML, and `shared` its one shared string."""
    plain, file = BytesIO(), BytesIO()
    openpyxl.Workbook().save(plain)
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet {XML}><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst {XML}><si><t>{shared}</t></si></sst>",
    }
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | parts).items():
            new.writestr(name, content)
    return file.getvalue()


def cell(place=""):
    return f'<c {place and f"r={place!r}"} t="s"><v>0</v></c>'


def far_off(place):
    return workbook(f"<row>{cell('A1')}</row><row>{cell(place)}</row>")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(workbook(f"<row>{cell()}</row>" * 40_000, "x" * 32_000), id="a long string"),
        pytest.param(workbook(f"<row>{cell()}</row>" * 2_000, "x" * 32_000), id="a long answer"),
        pytest.param(far_off("FZ99999"), id="FZ99999"),
        pytest.param(far_off("XFD1048576"), id="the last cell"),
    ],
)
def test_it_is_refused_and_costs_the_shop_itself_nothing(world, content):
    staff, before = world.staff("staff"), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    page = staff.fill_in(UPLOAD, file=(BytesIO(content), "guests.xlsx"))
    assert (page.status, "cannot be read within 500 MB" in page.text) == (422, True)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 50_000  # kB


def test_a_reader_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(sheet_reader, "_SECONDS", 0.01)
    with pytest.raises(Invalid, match="cannot be read within"):
        sheet_reader.read_sheets(b"Name\nAnn")


def test_a_far_cell_that_fits_and_the_largest_honest_workbook_are_read():
    assert sheet_reader.read_sheets(far_off("GA3"))["Sheet"][1] == (3, [""] * 182 + ["Name"])
    largest = workbook(f"<row>{cell() * 20}</row>" * MOST_ROWS, "Zoë Example-Guest")
    rows = sheet_reader.read_sheets(largest)["Sheet"]
    assert (len(rows), rows[-1]) == (MOST_ROWS, (MOST_ROWS, ["Zoë Example-Guest"] * 20))


def test_the_readers_own_refusal_reaches_the_caller():
    with pytest.raises(Invalid, match="not an XLSX workbook"):
        sheet_reader.read_sheets(b"PK\x03\x04 cut short")
