"""Small pieces of the sentences that people read."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from babel.dates import format_date, format_skeleton, format_timedelta
from babel.lists import format_list

from rules.language import ENGLISH, language, locale_of

DayStyle = Literal["long", "short", "with weekday", "no year", "month"]
# Our own pattern for English, and the fields that each other language arranges in its own way.
_DAY_STYLES: dict[DayStyle, tuple[str, str]] = {
    "long": ("d MMMM y", "yMMMMd"),
    "short": ("d MMM y", "yMMMd"),
    "with weekday": ("EEE d MMMM y", "yMMMEd"),
    "no year": ("EEEE d MMMM", "MMMMEd"),
    "month": ("MMM", "MMM"),
}


def count(number: int, noun: str, plural: str = "") -> str:
    """For staff. A buyer's sentence is translated whole, with `ngettext`."""
    return f"{number} {noun if number == 1 else plural or f'{noun}s'}"


def spaced(name: str | None) -> str:
    """card_country becomes "card country"."""
    return (name or "").replace("_", " ")


def as_sentence(text: str) -> str:
    full_stop = "।" if language() == "hi" else "."
    return text[0].upper() + text[1:] + ("" if text.endswith((".", "?", "।")) else full_stop)


def day_in_words(day: date, style: DayStyle = "long") -> str:
    """24 December 2030."""
    return _day_in_words(date(day.year, day.month, day.day), style, language())


@lru_cache(maxsize=4096)
def _day_in_words(day: date, style: DayStyle, code: str) -> str:
    pattern, fields = _DAY_STYLES[style]
    if code == ENGLISH:
        return format_date(day, pattern, ENGLISH)
    if style == "long":
        return format_date(day, "long", locale_of(code))
    return format_skeleton(fields, datetime.fromordinal(day.toordinal()), locale=locale_of(code))


def moment_in_words(local: datetime) -> str:
    """Sat 9 March 2030, 10:00 GMT."""
    return f"{day_in_words(local, 'with weekday')}, {local:%H:%M %Z}"


def span_in_words(span: timedelta) -> str:
    """90 minutes, 2 hours."""
    return format_timedelta(span, threshold=1.5, locale=locale_of(language()))


def listed(names: Iterable[str], style: Literal["standard", "or"] = "standard") -> str:
    """Clay, glaze and firing."""
    locale = "en_GB" if language() == ENGLISH else locale_of(language())
    return format_list([str(name) for name in names], style, locale)


def as_day(year_month_day: str) -> str:
    return day_in_words(date.fromisoformat(year_month_day))
