import zipfile
from io import BytesIO

import openpyxl
import pytest

from rules.errors import Invalid
from rules.sheet_limits import MOST_ROWS
from rules.sheets import read_sheets


def zip_of_something_else():
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("content.xml", "<table/>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old or password-protected"),
        (zip_of_something_else(), "not an XLSX workbook"),
        (b"Name,Email\n" + b"Ada,ada@example.com\n" * 20 + b"Bo\0,\n", "NUL bytes"),
        (b"Name\n" + b"Ada\n" * 2 * MOST_ROWS, "more than 50,000 rows"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_table_of_ours_says_why(content, message):
    with pytest.raises(Invalid, match=message):
        read_sheets(content)


def test_a_workbooks_numbers_keep_their_digits_unless_excel_has_lost_them():
    book, file = openpyxl.Workbook(), BytesIO()
    book.active.append([2.0, 10**15 - 1, 10**15, 2.5])
    book.save(file)
    assert read_sheets(file.getvalue()) == {"Sheet": [(1, ["2", "9" * 15, "1.000000E+15", "2.5"])]}
