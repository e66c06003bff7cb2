"""ISO 3166 country codes and their English names."""

from collections.abc import Sequence

from babel import Locale
from babel.lists import format_list

# Babel also lists groupings and placeholders, which issue no cards.
_NOT_COUNTRIES = {"EU", "EZ", "UN", "QO", "XA", "XB", "ZZ"}

COUNTRIES: dict[str, str] = {
    code: name
    for code, name in Locale("en").territories.items()
    if code.isalpha() and code not in _NOT_COUNTRIES
}


def known_country(text: str | None) -> str | None:
    """None for blanks, junk, and a CDN's stand-ins such as XX and T1."""
    code = (text or "").strip().upper()
    return code if code in COUNTRIES else None


def any_of(codes: Sequence[str]) -> str:
    """India, Nepal or Bhutan."""
    return format_list([COUNTRIES.get(code, code) for code in codes], "or", "en_GB")
