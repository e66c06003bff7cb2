"""Read a PDF as Chrome's viewer does."""

import threading

import pypdfium2

_one_at_a_time = threading.Lock()  # PDFium is not safe in threads


def pages_of(pdf: bytes) -> list[str]:
    with _one_at_a_time, pypdfium2.PdfDocument(pdf) as document:
        pages = [page.get_textpage().get_text_range() for page in document]
    # PDFium gives a hyphen that ends a line as U+FFFE.
    return [page.replace("\r\n", "\n").replace("\ufffe", "-") for page in pages]


def text_of(pdf: bytes) -> str:
    """A row's cells are parted by spaces, and text that wraps has a newline there."""
    return "\n".join(pages_of(pdf))
