import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path

import psutil
import pypdfium2
import pytest

from gateways.pdf import PROGRAM, render
from rules.printable import Printable, Table
from tests.support.pdfs import pages_of, text_of

RECEIPT = Printable(
    title="Receipt R-17",
    dated=datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC),
    blocks=[("From", "Clay Studio\n12 Potter's Row"), ("To", "Ada"), ("Issued", "4 March 2026")],
    tables=[
        Table(
            "",
            ["Item", "Net", "Tax", "Gross"],
            [["First firing", "£50.00", "£10.00", "£60.00"]],
            totals=[["Total", "", "", "£60.00"]],
            note="Tax is included.",
        )
    ],
    remarks=["Paid by card."],
    warning="This is a test order",
)
NAMES = {
    "Vietnamese": "Nguyễn Thị Hồng",
    "Polish": "Łukasz Żółć",
    "Greek": "Γιώργος Ἀθῆναι",
    "Cyrillic": "Дмитрий Їжак",
    "Arabic": "محمد بن شريف",
    "Persian": "پرویز گلچین",
    "Hebrew": "דוד כהן",
    "Devanagari": "प्रिया क्षत्रिय",
    "Bengali": "সৌমিত্র চট্টোপাধ্যায়",
    "Gurmukhi": "ਗੁਰਪ੍ਰੀਤ ਸਿੰਘ",
    "Gujarati": "કિરણ પટેલ",
    "Odia": "ସୀତା ଦାସ",
    "Tamil": "கார்த்திக் கோபால்",
    "Telugu": "శ్రీనివాస్",
    "Kannada": "ಶ್ರೀನಿವಾಸ",
    "Malayalam": "കൃഷ്ണൻ",
    "Sinhala": "ශ්\u200dරී කුමාර",
    "Thai": "น้ำใจ สมศักดิ์",
    "Lao": "ສົມພອນ ວົງໄຊ",
    "Khmer": "សុខ ស្រីពៅ",
    "Myanmar": "အောင်ကျော်",
    "Georgian": "გიორგი",
    "Armenian": "Արամ",
    "Ethiopic": "ኃይሌ",
    "Chinese": "张伟 陳美麗",
    "Japanese": "𠮷田 さくら",
    "Korean": "김민준",
    "currencies": "₹ ₩ ₫ ₪ ₺ ₴ ฿ ₦ ₱ ৳ €",
    "emoji": "Ada 😀 👍🏽",
}


def addressed_to(name):
    return replace(RECEIPT, blocks=[("To", name)])


def everywhere(text):
    table = Table(text, [text] * 3, [[text] * 3], [[text] * 3], text)
    return Printable(text, RECEIPT.dated, [(text, text)] * 3, [table], [text], text)


def places_of(letter, pdf):
    """Left, bottom, right and top of each one on the first page."""
    with pypdfium2.PdfDocument(pdf) as document:
        page = document[0].get_textpage()
        found = [at for at in range(page.count_chars()) if page.get_text_range(at, 1) == letter]
        return [page.get_charbox(at) for at in found]


def is_archival(pdf):
    """Typst makes a PDF/A only if every character has a glyph."""
    return b"<pdfaid:part>2<" in pdf


def test_a_receipt_says_all_that_it_was_given_in_order():
    pdf = render(RECEIPT)

    assert text_of(pdf).splitlines() == [
        "Receipt R-17",
        "This is a test order",
        *["From", "Clay Studio", "12 Potter's Row", "To", "Ada", "Issued", "4 March 2026"],
        "Item Net Tax Gross",
        "First firing £50.00 £10.00 £60.00",
        "Total £60.00",
        "Tax is included.",
        "Paid by card.",
        "Receipt R-17 Page 1 of 1",
    ]
    assert len(pdf) < 40_000


def test_it_is_a_titled_a4_archive_of_its_own_date():
    pdf = render(RECEIPT)

    with pypdfium2.PdfDocument(pdf) as document:
        assert document.get_metadata_value("Title") == "Receipt R-17"
        assert document.get_metadata_value("CreationDate").startswith("D:20260304050607")
        assert document[0].get_size() == pytest.approx((595, 842), abs=1)
    assert is_archival(pdf)


@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_a_name_has_real_glyphs_and_comes_back_as_text(name):
    pdf = render(addressed_to(name))

    assert name in text_of(pdf)
    assert is_archival(pdf)
    assert b"Unifont" not in pdf


def test_a_rare_script_comes_from_the_font_of_last_resort():
    pdf = render(addressed_to("ᏣᎳᎩ ⵜⴰⵎ"))

    assert "ᏣᎳᎩ ⵜⴰⵎ" in text_of(pdf)
    assert b"Unifont" in pdf


def test_each_line_runs_in_the_direction_of_its_first_letter():
    pdf = render(addressed_to("ש 8 Q\nZ 9 ד"))

    left = {letter: places_of(letter, pdf)[0][0] for letter in "ש8QZ9ד"}
    assert left["Q"] < left["8"] < left["ש"]
    assert left["Z"] < left["9"] < left["ד"]


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("A\0d\x1ba\ud800", "Ada"),
        ("\u202eAda\tKing\r\nLondon", "Ada King\nLondon"),
        ("Ada \U0002a6d0 张", "Ada \ufffd 张"),
        ("Ada \uffff", "Ada \ufffd"),
    ],
    ids=["controls", "spacing", "in no font", "no character"],
)
def test_what_cannot_be_drawn_leaves_the_rest_whole(typed, printed):
    pdf = render(addressed_to(typed))

    assert f"To\n{printed}\n" in text_of(pdf)
    assert is_archival(pdf)


@pytest.mark.parametrize(
    "text", ["#panic()", '#read("pdf.typ")', "*a* _b_ $c$ `d`", "= a -- b ~ // c", '"]) \\n <a> @b']
)
def test_markup_stays_text(text):
    # The title is in the footer too.
    assert text_of(render(everywhere(text))).count(text) == 21


def test_a_document_with_nothing_in_it_still_has_a_page():
    empty = Printable("", RECEIPT.dated, [], [Table("", [], [])])

    assert pages_of(render(empty)) == ["Page 1 of 1"]


def test_long_words_wrap_within_the_margins_and_clear_of_each_other():
    word = "H" * 100
    table = Table("", ["Item"] * 7, [[word, word, *["£1,234.00"] * 5]])
    pdf = render(replace(RECEIPT, blocks=[("To", word)] * 3, tables=[table], remarks=[word]))

    places = places_of("H", pdf)
    assert len(places) == 600
    assert all(left > 56 and right < 539 for left, _, right, _ in places)
    for one, other in combinations(places + places_of("£", pdf), 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    assert text_of(pdf).count("£1,234.00") == 5


def test_a_long_address_is_copied_without_stray_characters():
    address = "a.very.long.address.indeed@accounts.department.example.co.uk"
    text = text_of(render(replace(RECEIPT, blocks=[("To", address)] * 3)))

    assert address not in text
    assert text.replace("\n", "").count(address) == 3


def test_a_long_table_repeats_its_headings_on_numbered_pages():
    rows = [[f"Class {number}", "£1.00"] for number in range(150)]
    table = Table("Sales", ["Item", "Gross"], rows, [["Total", "£150.00"]])
    pages = pages_of(render(replace(RECEIPT, tables=[table], remarks=[])))

    assert len(pages) > 3
    for number, page in enumerate(pages, 1):
        assert "Item Gross" in page
        assert f"Receipt R-17 Page {number} of {len(pages)}" in page
    lines = "\n".join(pages).splitlines()
    assert [line for line in lines if "£" in line] == [*map(" ".join, rows), "Total £150.00"]


def test_a_typesetter_that_has_ended_is_replaced_and_gives_the_same_bytes():
    render(everywhere("张 محمد Ada"))
    before = render(RECEIPT)
    children = [child for child in psutil.Process().children() if child.status() != "zombie"]
    [typesetter] = [child for child in children if str(PROGRAM) in child.cmdline()]
    os.kill(typesetter.pid, signal.SIGKILL)

    assert render(RECEIPT) == before
    assert not typesetter.is_running()


def test_threads_each_get_their_own_document():
    documents = [addressed_to(f"Buyer {number}") for number in range(24)]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(render, documents)) == [render(each) for each in documents]


FORKING = """
import os, sys
from datetime import UTC, datetime
from gateways.pdf import render
from rules.printable import Printable

documents = [Printable(f"R-{n}", datetime.now(UTC), [], []) for n in range(10)]
expected = [render(document) for document in documents]
child = os.fork()
step = 1 if child else -1
assert [render(document) for document in documents[::step]] == expected[::step]
assert "typst" not in sys.modules
if child:
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_process_and_its_fork_render_side_by_side_and_end_quietly():
    command = [sys.executable, "-W", "error", "-c", FORKING]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, timeout=60)

    assert (ran.returncode, ran.stderr) == (0, b"")
