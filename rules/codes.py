"""Codes that people read out and type."""

import re
import secrets
from itertools import islice

MOST_USES = 1_000_000_000

# No 0/O, 1/I/L or U, so that a code survives being read aloud and typed.
_PLAIN_CHARACTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"


def random_code(*groups: int) -> str:
    """Groups of the given lengths, such as K7QM-2XWD, at 4.9 bits a character."""
    # One random number for the whole code is quicker than one for each character.
    base = len(_PLAIN_CHARACTERS)
    number = secrets.randbelow(base ** sum(groups))
    characters = (_PLAIN_CHARACTERS[number // base**place % base] for place in range(sum(groups)))
    return "-".join("".join(islice(characters, length)) for length in groups)


def clean_code(text: str) -> str:
    return "".join(text.split()).upper()


def regrouped(text: str, *groups: int) -> str:
    """The code in groups of those lengths, whatever dashes it was typed or pasted with."""
    characters = iter(re.sub(r"[\W_]", "", text).upper())
    parts = ["".join(islice(characters, length)) for length in groups]
    return "-".join(parts) + "".join(characters)
