"""Parity: a price for each country, from how dear life is there."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from math import ceil

from babel.numbers import get_territory_currencies

from rules.countries import COUNTRIES
from rules.methods import LOCAL_METHODS
from rules.money import LEAST_PAYMENTS, smallest_amount
from rules.price_levels import Levels
from rules.regions import DISCOUNTED_BELOW, PARITY_PREFIX, ParityRegion, in_minor_units

_FACTOR_STEP = Decimal("0.05")
# Stripe converts at its own rate, and ours may have drifted.
_ROOM_FOR_THE_RATE = Fraction(11, 10)


@dataclass(frozen=True)
class Parity:
    home: str
    max_discount: int  # percent
    enabled: bool = True
    local_currencies: bool = False
    can_be_chosen: bool = False
    left_out: tuple[str, ...] = ()
    factors: Mapping[str, Decimal] = field(default_factory=dict)  # that the owner has set

    @property
    def floor(self) -> Decimal:
        return 1 - Decimal(self.max_discount) / 100

    def factor_by_level(self, country: str, levels: Levels) -> Decimal:
        if country not in levels or self.home not in levels:
            return Decimal(1)
        steps = levels[country].level / levels[self.home].level / _FACTOR_STEP
        factor = max(self.floor, steps.quantize(1, ROUND_HALF_UP) * _FACTOR_STEP)
        return factor if factor < DISCOUNTED_BELOW else Decimal(1)

    def factor(self, country: str, levels: Levels) -> Decimal:
        if country in self.left_out:
            return Decimal(1)
        return self.factors.get(country) or self.factor_by_level(country, levels)


@dataclass(frozen=True)
class ShopCurrency:
    """The shop's currency, with the rates, methods and smallest payment that go with it."""

    currency: str
    local_methods: Collection[str]
    rates: Mapping[str, Decimal]
    least: Fraction  # minor units of its currency that one payment must be worth


def regions_of(parity: Parity, levels: Levels, shop: ShopCurrency) -> Iterator[ParityRegion]:
    """One for each country that has a discount."""
    for country, name in COUNTRIES.items():
        if (factor := parity.factor(country, levels)) >= DISCOUNTED_BELOW:
            continue
        tender = get_territory_currencies(country) if parity.local_currencies else []
        currency = next((each for each in tender if each in shop.rates), shop.currency)
        rate = shop.rates.get(currency, Decimal(1))
        offered = LOCAL_METHODS if parity.local_currencies else shop.local_methods
        yield ParityRegion(
            slug=PARITY_PREFIX + country,
            name=name,
            currency=currency,
            round_to=smallest_amount(currency),
            countries=(country,),
            rate=rate,
            follows_ecb=currency != shop.currency,
            factor=factor,
            local_methods=tuple(
                key
                for key in offered
                if (LOCAL_METHODS[key].country, LOCAL_METHODS[key].currency) == (country, currency)
            ),
            can_be_chosen=parity.can_be_chosen,
            lowest_factor=min(factor, parity.floor),
            least=_least(shop, currency, rate),
        )


def _least(shop: ShopCurrency, currency: str, rate: Decimal) -> int:
    if currency == shop.currency and currency in LEAST_PAYMENTS:
        return LEAST_PAYMENTS[currency]
    converted = shop.least * in_minor_units(rate, shop.currency, currency) * _ROOM_FOR_THE_RATE
    return max(ceil(converted), LEAST_PAYMENTS.get(currency, 0))
