"""Figures to check against the old system."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from rules.importing.customer_changes import Person
from rules.importing.customers import Entry, Held, Holding
from rules.money import show
from rules.wording import count

_GIFTS, _EXPIRED = "Gift balances", "Credits that have expired"


class Total(NamedTuple):
    label: str
    in_file: str
    new: str


def totals(
    entries: Sequence[Entry], people: Sequence[Person], today: date, currency: str
) -> list[Total]:
    in_file = _by_label((it for entry in entries for it in entry.holdings), today)
    new = _by_label((it for person in people for it in person.holdings), today)

    def shown(label: str, number: int) -> str:
        return show(number, currency) if label == _GIFTS else f"{number:,}"

    everyone = len({entry.email for entry in entries})
    return [
        Total("People", f"{everyone:,}", f"{sum(person.is_new for person in people):,}"),
        *(Total(it, shown(it, in_file[it]), shown(it, new[it])) for it in sorted(in_file)),
    ]


def summary(people: Sequence[Person], currency: str) -> str:
    sums: Counter[Held] = Counter()
    for holding in (it for person in people for it in person.holdings):
        sums[holding.what] += holding.number
    new = count(sum(person.is_new for person in people), "new customer")
    credits = f" {count(sums[Held.CREDITS], 'credit')}," if sums[Held.CREDITS] else ""
    return (
        f"{new},{credits} {show(sums[Held.GIFT], currency)} in gift balances and "
        f"{count(sums[Held.PRODUCT], 'owned product')}"
    )


def _by_label(holdings: Iterable[Holding], today: date) -> Counter[str]:
    sums: Counter[str] = Counter()
    for each in holdings:
        if each.choice is None:
            label = _GIFTS
        elif each.what is Held.PRODUCT:
            label = f"Owned: {each.choice.name}"
        else:
            label = _EXPIRED if each.has_expired(today) else f"Credits for {each.choice.name}"
        sums[label] += each.number
    return sums
