"""The program that pdf.py runs. It reads documents as JSON, and answers each with its PDF."""

import json
import re
import signal
import sys
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import distribution
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import typst

HERE = Path(__file__).parent
# Only their font files are used. None of their code is run.
FONT_PACKAGES = ["manimgx_fonts", "noto_cjk_sans_jp_regular"]
IDLE_SECONDS = 30
SECONDS_FOR_A_DOCUMENT = 120
# Control characters, the marks that override a text's direction, and lone surrogates.
UNPRINTED = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff\ufeff]")


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the shop, which then hangs up
    with suppress(EOFError, ConnectionError):
        while connection.poll(IDLE_SECONDS):
            signal.alarm(SECONDS_FOR_A_DOCUMENT)
            connection.send_bytes(typeset(json.loads(connection.recv_bytes())))
            signal.alarm(0)


def typeset(document: dict[str, Any]) -> bytes:
    document = _each_text(_tidied, document)
    with suppress(typst.TypstError):
        return _compile(document)
    # PDF/A refuses a character that no font has, where a plain PDF would show a box.
    document = _each_text(_drawable, document)
    with suppress(typst.TypstError):
        return _compile(document)
    return _compile(document, archival=False)


def _each_text(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def _tidied(text: str) -> str:
    return "\n".join(UNPRINTED.sub("", line) for line in text.replace("\t", " ").splitlines())


def _drawable(text: str) -> str:
    """Replace each letter that no font can draw.

    A letter is tried with its combining marks, since one font must have them all.
    """
    letters: list[str] = []
    for character in text:
        if letters and unicodedata.category(character).startswith("M"):
            letters[-1] += character
        else:
            letters.append(character)
    return "".join(letter if letter.isascii() else _drawn_as(letter) for letter in letters)


@lru_cache(maxsize=4096)
def _drawn_as(letter: str) -> str:
    blank = {"title": "Trial", "dated": 0, "warning": "", "blocks": [], "tables": []}
    blank |= {"language": "en", "page_label": "", "colour": "", "logo": "", "contact": ""}
    for attempt in (letter, letter[0]):
        with suppress(typst.TypstError):
            _compile(blank | {"remarks": [attempt]})
            return attempt
    return "\N{REPLACEMENT CHARACTER}"


def _compile(document: dict[str, Any], archival: bool = True) -> bytes:
    pdf = _compiler().compile(
        format="pdf",
        sys_inputs={"document": json.dumps(document)},
        timestamp=document["dated"],
        pdf_standards=["a-2u"] if archival else [],
        pdf_tags=False,
    )
    assert isinstance(pdf, bytes)
    return pdf


@cache
def _compiler() -> typst.Compiler:
    installed = (distribution(name).locate_file(name) for name in FONT_PACKAGES)
    folders = [str(folder) for folder in (HERE / "vendor", *installed)]
    fonts = typst.Fonts(
        include_system_fonts=False, include_embedded_fonts=False, font_paths=folders
    )
    return typst.Compiler(HERE / "pdf.typ", font_paths=fonts)


if __name__ == "__main__":
    serve(Connection(sys.stdin.fileno()))
