"""ISO 3166 country codes and their names."""

from collections.abc import Sequence
from functools import cache

from babel import Locale

from rules.language import ENGLISH, language, locale_of
from rules.text import folded
from rules.wording import listed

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


def country_names() -> dict[str, str]:
    """Like `COUNTRIES`, but in the current language."""
    return _names_in(language())


@cache
def _names_in(code: str) -> dict[str, str]:
    names = locale_of(code).territories
    return {each: names[each] for each in sorted(COUNTRIES, key=lambda it: folded(names[it]))}


def in_sentence(code: str) -> str:
    """India, or the Philippines. Other languages have sentences that need no article."""
    name = country_names().get(code, code)
    takes_the = language() == ENGLISH and (code in _TAKE_THE or name.endswith(" Islands"))
    return f"the {name}" if takes_the else name


def any_of(codes: Sequence[str]) -> str:
    """India, Nepal or Bhutan."""
    return listed(map(in_sentence, codes), "or")
