"""What pydantic finds wrong with input, in words for the person who gave it."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from rules.errors import Invalid

_MOST_PROBLEMS_NAMED = 10
_WORDING = {
    "extra_forbidden": "unknown key",
    "missing": "is required",
    "int_parsing": "give a whole number, in digits only",
    "model_type": "give a table of keys and values",
    "dict_type": "give a table of keys and values",
    "int_from_float": "give a whole number",
    "greater_than": "give more than {gt}",
    "greater_than_equal": "give {ge} or more",
    "less_than": "give less than {lt}",
    "less_than_equal": "give {le} or less",
    "too_long": "give at most {max_length} of these",
    "too_short": "give at least {min_length}",
    "string_too_long": "use at most {max_length} characters",
}


def problems_in(error: ValidationError) -> list[tuple[str, str]]:
    """Each of pydantic's findings as (place, what is wrong there)."""
    return [(place(found["loc"]), _in_our_words(found)) for found in error.errors()]


def as_invalid(error: ValidationError) -> Invalid:
    """For a program that has sent a bad request."""
    found = problems_in(error)[:_MOST_PROBLEMS_NAMED]
    return Invalid("; ".join(f"{place or 'body'}: {what}" for place, what in found))


def place(path: Iterable[str | int]) -> str:
    """products.wheel.dates[0].capacity"""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).lstrip(".").removesuffix(".[key]")


def _in_our_words(found: Mapping[str, Any]) -> str:
    if wording := _WORDING.get(found["type"]):
        return wording.format(**found.get("ctx", {}))
    return str(found["msg"]).removeprefix("Value error, ")
