"""Days as people and spreadsheets write them."""

import re
from calendar import month_name
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

DAY_FIRST, MONTH_FIRST, EITHER = "day-first", "month-first", "either"

_TIME = re.compile(r",?[ t](at )?\d\d?:\d\d[\d:.]*( ?[ap]m)?( ?(z|utc|gmt))?( ?[+-][\d:]{2,5})?$")
_YEAR_LAST = re.compile(r"(\d\d?) (\d\d?) (\d\d|\d{4})")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4}) (?P<month>\d\d?|[a-z]{3,}) (?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?) ?(?P<month>[a-z]{3,}) ?(?P<year>\d\d|\d{4})",
        r"(?P<month>[a-z]{3,}) (?P<day>\d\d?) (?P<year>\d\d|\d{4})",
    )
]
# A spreadsheet counts days from here, and shows the count in a cell that has lost its format.
_DAY_ZERO, _COUNT = date(1899, 12, 30), re.compile(r"([4-7]\d{4})([.,]\d+)?")


def order_in(text: str) -> str | None:
    """Whether a date such as 03/04/2031 has its day first, its month first, or may have either.

    None if the order makes no difference.
    """
    found = _YEAR_LAST.fullmatch(_words(text))
    if not found or (first := int(found[1])) == (second := int(found[2])):
        return None
    if min(first, second) > 12:
        return None
    return DAY_FIRST if first > 12 else MONTH_FIRST if second > 12 else EITHER


def read_day(text: str, order: str | None) -> date | None:
    if counted := _COUNT.fullmatch(text):
        return _DAY_ZERO + timedelta(int(counted[1]))
    words = _words(text)
    if found := _YEAR_LAST.fullmatch(words):
        day, month = found.group(2, 1) if order == MONTH_FIRST else found.group(1, 2)
        return _date(found[3], month, day)
    found = next(filter(None, (form.fullmatch(words) for form in _FORMS)), None)
    return _date(**found.groupdict()) if found else None


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    plain = _FILLER.sub("", _TIME.sub("", text[:100].casefold()))
    return " ".join(re.findall(r"[^\W_]+", plain))


def _date(year: str, month: str, day: str) -> date | None:
    named = (number for number, name in enumerate(month_name) if name.lower().startswith(month))
    with suppress(ValueError):
        number = int(month) if month.isdigit() else next(named, 0)
        return date(int(year) + (2000 if len(year) == 2 else 0), number, int(day))
    return None
