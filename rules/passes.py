"""Pass codes."""

import unicodedata

from rules.codes import random_code

_GROUPS = (4, 4, 4)  # 59 bits


def new_pass_code() -> str:
    return random_code(*_GROUPS)


def bare(text: str) -> str:
    """What is left of a code however it was typed: no spaces or hyphens, and one letter case."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).upper()


def as_printed(text: str) -> str:
    code = bare(text)
    return f"{code[:4]}-{code[4:8]}-{code[8:]}"
