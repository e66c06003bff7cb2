"""ISO 3166 country codes and their English names."""

from collections.abc import Sequence

from babel import Locale
from babel.lists import format_list

from rules.text import folded

# Babel also lists groupings and placeholders, which issue no cards.
_NOT_COUNTRIES = {"EU", "EZ", "UN", "QO", "XA", "XB", "ZZ"}
_TAKE_THE = frozenset("AE BQ BS CF DO GB GM IM IO KM MV NL PH PS SC TF US".split())

# In the order of their names.
COUNTRIES: dict[str, str] = {
    code: name
    for code, name in sorted(Locale("en").territories.items(), key=lambda each: folded(each[1]))
    if code.isalpha() and code not in _NOT_COUNTRIES
}


def known_country(text: str | None) -> str | None:
    """None for blanks, junk, and a CDN's stand-ins such as XX and T1."""
    code = (text or "").strip().upper()
    return code if code in COUNTRIES else None


def in_sentence(code: str) -> str:
    """India, or the Philippines."""
    name = COUNTRIES.get(code, code)
    return f"the {name}" if code in _TAKE_THE or name.endswith(" Islands") else name


def any_of(codes: Sequence[str]) -> str:
    """India, Nepal or Bhutan."""
    return format_list([in_sentence(code) for code in codes], "or", "en_GB")
