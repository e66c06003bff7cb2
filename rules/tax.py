"""Tax, which is always inside the price. A rate is a percentage, as text: "20" or "5.5"."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from babel.numbers import format_percent

from rules.language import language, locale_of
from rules.money import round_half_up, smallest_amount, spread, unit_of

NOT_TAXABLE = "txcd_00000000"  # Stripe's code


@dataclass(frozen=True)
class Charged:
    """What Stripe Tax found in the part of a payment that has one tax code."""

    amount: int
    tax: int
    rate: str | None


@dataclass(frozen=True)
class StripeTax:
    by_code: dict[str, Charged]  # "" is the account's default code
    country: str | None


def as_rate(percent: Decimal) -> str:
    return f"{percent.normalize():f}"


def rate_label(rate: str | None) -> str:
    return "–" if rate is None else _percent(rate, language())


@lru_cache(maxsize=256)
def _percent(rate: str, code: str) -> str:
    return format_percent(Decimal(rate) / 100, locale=locale_of(code), decimal_quantization=False)


def inside(amount: int, rate: str, unit: int) -> int:
    """The tax that is included in an amount."""
    percent = Fraction(rate)
    return round_half_up(amount * percent / (100 + percent), unit)


def inside_each(amounts: Sequence[int], rates: Sequence[str | None], unit: int) -> list[int | None]:
    """The tax in each amount.

    It is rounded once for each rate, so that an invoice's total is right to the minor unit.
    """
    places: dict[str, list[int]] = defaultdict(list)
    for place, rate in enumerate(rates):
        if rate is not None:
            places[rate].append(place)
    found: dict[int, int] = {}
    for rate, alike in places.items():
        weights = [amounts[place] for place in alike]
        shares = spread(inside(sum(weights), rate, unit), weights, unit)
        found.update(zip(alike, shares, strict=True))
    return [found.get(place) for place in range(len(amounts))]


def as_stripe_found(amounts: Sequence[int], charged: Charged, currency: str) -> list[int]:
    """Stripe's tax, shared among the amounts.

    Stripe never sees the part that a gift card pays, so that is taxed at the same rate.
    """
    unseen = max(0, sum(amounts) - charged.amount)
    tax = charged.tax + inside(unseen, charged.rate or "0", smallest_amount(currency))
    return spread(tax, amounts, unit_of(currency, tax))
