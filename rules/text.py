"""What people type, made fit to store. The annotated types are for pydantic models."""

import re
import secrets
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from email_validator import validate_email
from pydantic import AfterValidator, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

NAME_LENGTH = 100

# No 0/O, 1/I/L or U, so that a code survives being read aloud and typed.
_PLAIN_CHARACTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_BLANKS_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_WORDING = {
    "extra_forbidden": "unknown key",
    "missing": "is required",
    "int_parsing": "give a whole number, in digits only",
    "greater_than": "give more than {gt}",
    "greater_than_equal": "give {ge} or more",
    "less_than_equal": "give {le} or less",
    "string_too_long": "use at most {max_length} characters",
}


def one_line(text: str) -> str:
    return _BLANKS_AND_CONTROLS.sub(" ", text).strip()


def clean_email(text: str) -> str:
    """Raises ValueError, with the reason, for what is no address."""
    if "=?" in text:  # mail software would decode what follows into another address
        raise ValueError("An email address cannot contain =?.")
    address = validate_email(
        text.strip(), check_deliverability=False, allow_smtputf8=False, test_environment=True
    )
    # In practice no mailbox minds the case, and one spelling makes one person.
    return (address.ascii_email or address.normalized).lower()


def mailbox_of(email: str) -> str:
    """For limits on a person: one mailbox receives mail under many spellings of its address."""
    name, _, domain = email.rpartition("@")
    name = name.partition("+")[0]
    if domain in ("gmail.com", "googlemail.com"):
        name, domain = name.replace(".", ""), "gmail.com"
    return f"{name}@{domain}"


def clean_code(text: str) -> str:
    return "".join(text.split()).upper()


def folded(text: str) -> str:
    """For comparing names: "Zoë" and "ZOE" come out the same."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def random_code(*groups: int) -> str:
    """Groups of the given lengths, such as K7QM-2XWD, at 4.9 bits a character."""
    base = len(_PLAIN_CHARACTERS)
    number = secrets.randbelow(base ** sum(groups))
    characters = (_PLAIN_CHARACTERS[number // base**place % base] for place in range(sum(groups)))
    return "-".join("".join(islice(characters, length)) for length in groups)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def words(name: str | None) -> str:
    """card_country becomes "card country"."""
    return (name or "").replace("_", " ")


def place(path: Iterable[str | int]) -> str:
    """products.wheel.dates[0].capacity"""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).lstrip(".").removesuffix(".[key]")


def problems_in(error: ValidationError) -> list[tuple[str, str]]:
    """Each of pydantic's findings as (place, what is wrong there)."""
    return [(place(found["loc"]), _in_our_words(found)) for found in error.errors()]


def _in_our_words(found: ErrorDetails) -> str:
    if wording := _WORDING.get(found["type"]):
        return wording.format(**found.get("ctx", {}))
    return found["msg"].removeprefix("Value error, ")


Name = Annotated[str, StringConstraints(max_length=NAME_LENGTH), AfterValidator(one_line)]
Email = Annotated[str, StringConstraints(max_length=320), AfterValidator(clean_email)]
