"""Read numbers as people type them. One that could mean two things is refused with a question."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from babel.numbers import NumberFormatError, get_currency_symbol, parse_decimal

from rules.language import gettext
from rules.money import NO_DECIMALS

# These three locales write 1,500.50, 1.500,50 and 1,00,000.
_LOCALES = ("en", "de", "en_IN")
_GAP_IN_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_WITH_UNIT = re.compile(r"([+-]?)([^\d.,+-]*)([+-]?[\d.,]{1,30}?)(?:[.,][-–])?([^\d.,]*)")
# The signs that are used at home, where they differ from the English ones.
_LOCAL_SIGNS = {"CHF": "fr", "CNY": "元", "INR": "rs", "JPY": "円", "PLN": "zł"} | dict.fromkeys(
    ("DKK", "ISK", "NOK", "SEK"), "kr"
)


def read_whole(text: str, unit: str = "") -> int:
    number = _read(text, {unit}, is_whole=True)
    if number != number.to_integral_value():
        raise ValueError(gettext("Give a whole number."))
    return int(number)


def read_amount(text: str, currency: str) -> Decimal:
    """In major units. A sign such as £ is taken only if it is that currency's."""
    sign = get_currency_symbol(currency, "en")
    signs = {currency, sign, sign[-1] if sign != currency else "", _LOCAL_SIGNS.get(currency, "")}
    return _read(text, signs, is_whole=currency in NO_DECIMALS, currency=currency)


def read_rate(text: str) -> Decimal:
    """Rates often have three decimals, so 1.175 is read as a decimal. 20.000 is still ambiguous."""
    if re.fullmatch(r"[0-9]{1,15}\.[0-9]{0,14}[1-9]", text.strip()):
        return Decimal(text)
    return _read(text, set(), is_whole=False)


def _read(text: str, units: set[str], *, is_whole: bool, currency: str = "") -> Decimal:
    plain = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    plain = re.sub(r"\d", lambda digit: str(int(digit[0])), plain)
    plain = re.sub(r"(?<=[A-Za-z]{2})\.", "", _GAP_IN_THOUSANDS.sub("", plain))  # as in Rs. 500
    parts = _WITH_UNIT.fullmatch(plain)
    if not (parts and (readings := _readings(parts[1] + parts[3]))):
        example = "20" if is_whole else "18.50"
        raise ValueError(gettext("Give a number, such as %(example)s.", example=example))
    if (parts[2] + parts[4]).strip().casefold() not in {"", *map(str.casefold, units)}:
        raise ValueError(
            f"Give an amount in {currency}." if currency else gettext("Give just the number.")
        )
    if len(readings) > 1 and not is_whole:
        small, large = (f"{each.normalize():f}" for each in sorted(readings, key=abs))
        raise ValueError(f"Do you mean {large} or {small}? Type it that way.")
    return max(readings, key=abs)


def _readings(digits: str) -> set[Decimal]:
    found = set()
    for locale in _LOCALES:
        with suppress(NumberFormatError):
            found.add(parse_decimal(digits, locale, strict=True))
    return found
