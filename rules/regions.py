"""Regions, and the formulas that turn a standard price into a region's."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import count, takewhile
from math import ceil, floor

from rules.money import minor_per_major, round_half_up, smallest_amount

STANDARD = "standard"
# No slug that an owner writes can have a colon.
PARITY_PREFIX = "parity:"

# Up to a tenth under standard is exchange-rate noise. A lower price gets the card check.
DISCOUNTED_BELOW = Fraction(9, 10)
# A tidy price moves in steps of at most a twentieth of itself.
_STEPS_TO_A_PRICE, _SMALLEST_STEP = 20, 5


@dataclass(frozen=True, slots=True)
class Price:
    amount: int
    currency: str
    standard: int  # in this currency, to show beside it
    # In the shop's currency and before rounding, so that prices in two currencies compare.
    worth: Fraction
    discounted: bool = False
    percent_off: int = 0  # 0 unless it is discounted

    @classmethod
    def at_standard(cls, amount: int, currency: str) -> "Price":
        return cls(amount, currency, amount, Fraction(amount))

    @classmethod
    def of_all(cls, prices: Sequence["Price"]) -> "Price":
        if len(prices) == 1:
            return prices[0]
        amount, standard = (
            sum(each.amount for each in prices),
            sum(each.standard for each in prices),
        )
        is_lower = amount < standard and any(each.percent_off for each in prices)
        return cls(
            amount,
            prices[0].currency,
            standard,
            sum((each.worth for each in prices), Fraction()),
            any(each.discounted for each in prices),
            round_half_up(100 - Fraction(100 * amount, standard), 1) if is_lower else 0,
        )


@dataclass(frozen=True)
class Region:
    slug: str
    name: str
    currency: str
    round_to: int  # minor units of the region's currency
    countries: tuple[str, ...] = ()
    rate: Decimal = Decimal(1)
    follows_ecb: bool = False  # its rate is the European Central Bank's, not the owner's
    factor: Decimal = Decimal(1)
    step: int = 0  # minor units of the shop's currency
    local_methods: tuple[str, ...] = ()
    can_be_chosen: bool = False

    def price(self, standard: int, shops_currency: str, fixed: int | None) -> Price:
        return _written_price(standard, shops_currency, self, fixed)


@dataclass(frozen=True)
class ParityRegion(Region):
    """One country, priced by its price level."""

    lowest_factor: Decimal = Decimal(0)  # that rounding may take a price to
    least: int = 0  # minor units of the region's currency that Stripe will surely take

    def price(self, standard: int, shops_currency: str, fixed: int | None) -> Price:
        return _parity_price(standard, shops_currency, *self.formula)

    @property
    def formula(self) -> tuple[str, Decimal, Decimal, Decimal, int]:
        """Countries that share this have the same prices."""
        return self.currency, self.rate, self.factor, self.lowest_factor, self.least


def takes_only_own_cards(slug: str) -> bool:
    """Whether the region takes only cards from its own countries.

    One that the owner wrote does. Standard and parity prices take a card from any country whose
    price is no higher.
    """
    return slug != STANDARD and not slug.startswith(PARITY_PREFIX)


def in_minor_units(rate: Decimal, shops_currency: str, currency: str) -> Fraction:
    return Fraction(rate) * minor_per_major(currency) / minor_per_major(shops_currency)


@lru_cache(maxsize=4096)
def _written_price(standard: int, shops_currency: str, region: Region, fixed: int | None) -> Price:
    rate = in_minor_units(region.rate, shops_currency, region.currency)
    if fixed is not None:
        amount, exact = fixed, Fraction(fixed)
    else:
        step = region.step if standard else 0  # what is free is free everywhere
        exact = (standard * Fraction(region.factor) + step) * rate
        amount = round_half_up(exact, region.round_to)
    is_converted = region.currency != shops_currency
    beside = round_half_up(standard * rate, region.round_to) if is_converted else standard
    return _price(amount, region.currency, beside, exact / rate, standard, rate)


@lru_cache(maxsize=4096)
def _parity_price(
    standard: int,
    shops_currency: str,
    currency: str,
    quoted_rate: Decimal,
    factor: Decimal,
    lowest_factor: Decimal,
    least: int,
) -> Price:
    if not standard:
        return Price.at_standard(0, currency)
    rate, unit = in_minor_units(quoted_rate, shops_currency, currency), smallest_amount(currency)
    full = standard * rate
    exact = min(full, max(full * Fraction(factor), Fraction(least)))
    step = _tidy_step(exact, unit)
    lowest = ceil(max(full * Fraction(lowest_factor), Fraction(least)) / step) * step
    highest = max(unit, floor(full / unit) * unit)
    amount = min(highest, max(lowest, round_half_up(exact, step)))
    is_converted = currency != shops_currency
    beside = max(amount, round_half_up(full, _tidy_step(full, unit))) if is_converted else standard
    return _price(amount, currency, beside, exact / rate, standard, rate)


def _price(
    amount: int, currency: str, beside: int, worth: Fraction, standard: int, rate: Fraction
) -> Price:
    is_discounted = worth < standard * DISCOUNTED_BELOW
    off = round_half_up(100 - 100 * amount / (standard * rate), 1) if is_discounted else 0
    return Price(amount, currency, beside, worth, is_discounted, off if amount < beside else 0)


def _tidy_step(amount: Fraction, unit: int) -> int:
    """5, 10, 50, 100 and so on."""
    steps = (first * 10**power for power in count() for first in (1, 5))
    fine_enough = takewhile(lambda step: step * _STEPS_TO_A_PRICE <= amount, steps)
    return max(_SMALLEST_STEP, unit, *fine_enough)
