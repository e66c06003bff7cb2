"""What is on sale, as plain values, and what it costs in each region."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TypedDict
from zoneinfo import ZoneInfo

from rules.money import minor_per_major, round_half_up, smallest_amount

STANDARD = "standard"
DEFAULT_VARIANT = "default"

# Up to a tenth under standard is exchange-rate noise; more than that is worth lying for.
_DISCOUNTED_BELOW = Fraction(9, 10)


class Kind(StrEnum):
    DIGITAL = "digital"
    CLASS = "class"
    COURSE = "course"  # one purchase is a seat on each of its dates
    PACK = "pack"  # credits for classes

    @property
    def has_dates(self) -> bool:
        return self in (Kind.CLASS, Kind.COURSE)

    @property
    def is_booked_whole(self) -> bool:
        """A seat is on all of its dates, and not on one that the buyer picks."""
        return self is Kind.COURSE

    @property
    def is_used_up(self) -> bool:
        """So one buyer can have a use for several."""
        return self is not Kind.DIGITAL


@dataclass(frozen=True)
class Region:
    slug: str
    name: str
    currency: str
    round_to: int  # minor units of the region's currency
    countries: tuple[str, ...] = ()
    rate: Decimal = Decimal(1)
    factor: Decimal = Decimal(1)
    step: int = 0  # minor units of the shop's currency
    local_methods: tuple[str, ...] = ()
    can_be_chosen: bool = False


@dataclass(frozen=True)
class Variant:
    """One way to buy a product: its price, and what that gives."""

    slug: str
    price: int
    fixed_prices: Mapping[str, int]  # by region
    credits: int | None
    valid_days: int | None
    row_id: int | None = field(default=None, compare=False, repr=False)  # once it is saved


class LineTerms(TypedDict, total=False):
    """What a buyer was promised or had to accept, which a later edit must not change."""

    waivers: list[str]
    credits: int
    valid_days: int
    classes: list[str]


@dataclass(frozen=True)
class Product:
    slug: str
    kind: Kind
    name: str
    description: str
    variants: tuple[Variant, ...]  # the default one first
    regional: bool
    minutes: int | None
    on_sale: bool
    access_link: str
    delivered_elsewhere: bool  # by the seller's app, or by hand
    image: str | None
    venue: str
    teacher: str
    cutoff_minutes: int
    questions: list[str]
    waivers: list[str]
    classes: list[str]

    @property
    def default_variant(self) -> Variant:
        return self.variants[0]

    @property
    def price(self) -> int:
        return self.default_variant.price

    def terms_of(self, variant: Variant) -> LineTerms:
        terms = LineTerms()
        if self.waivers and self.kind.has_dates:
            terms["waivers"] = self.waivers
        if variant.credits and variant.valid_days:
            terms.update(
                {
                    "credits": variant.credits,
                    "valid_days": variant.valid_days,
                    "classes": self.classes,
                }
            )
        return terms


@dataclass(frozen=True)
class Price:
    amount: int
    currency: str
    discounted: bool = False


@dataclass(frozen=True)
class Catalogue:
    name: str
    currency: str
    timezone: ZoneInfo
    local_methods: tuple[str, ...]
    regions: Mapping[str, Region]
    products: Mapping[str, Product]
    shop_id: str = ""
    seller: str = ""
    sends_offers: bool = False
    # Until how long before a class its buyer may move or cancel it. None if they may not.
    cancel_hours: int | None = None
    cancel_gives: str = "refund"

    @cached_property
    def on_sale(self) -> list[Product]:
        return [product for product in self.products.values() if product.on_sale]

    @property
    def currencies(self) -> list[str]:
        return sorted({self.currency, *(region.currency for region in self.regions.values())})

    @cached_property
    def standard(self) -> Region:
        unit = smallest_amount(self.currency)
        return Region(STANDARD, "Standard", self.currency, unit, local_methods=self.local_methods)

    def region_for(
        self, country: str | None, *, opted_out: bool = False, chosen: str | None = None
    ) -> Region:
        if not opted_out and (picked := self.choosable.get(chosen or "")):
            return picked
        region = self._by_country.get(country or "", self.standard)
        # Anyone can set the opt-out cookie, so it must never lead out of a dearer region.
        return self.standard if opted_out and self.is_discounted(region) else region

    @cached_property
    def choosable(self) -> dict[str, Region]:
        """Only a discounted region can be picked by hand: the card check is what makes it safe."""
        allowed = (
            region for region in self.regions.values() if region.can_be_chosen and region.countries
        )
        return {region.slug: region for region in allowed if self.is_discounted(region)}

    def region_name(self, slug: str) -> str:
        return self.regions.get(slug, self.standard).name

    def is_discounted(self, region: Region) -> bool:
        if region.slug not in self._discounted:
            prices = (self.price(product, region) for product in self.on_sale)
            self._discounted[region.slug] = any(price.discounted for price in prices)
        return self._discounted[region.slug]

    def price(self, product: Product, region: Region, variant: Variant | None = None) -> Price:
        variant = variant or product.default_variant
        if region.slug == STANDARD or not product.regional:
            return Price(variant.price, self.currency)
        fixed = variant.fixed_prices.get(region.slug)
        return _regional_price(variant.price, self.currency, region, fixed)

    def when(self, moment: datetime) -> str:
        """Sat 9 March 2030, 10:00 GMT."""
        local = moment.astimezone(self.timezone)
        return f"{local:%a} {local.day} {local:%B %Y, %H:%M %Z}"

    def briefly(self, moment: datetime) -> str:
        """9 Mar 2030, 10:00."""
        local = moment.astimezone(self.timezone)
        return f"{local.day} {local:%b %Y, %H:%M}"

    def midnight_before(self, moment: datetime) -> datetime:
        return moment.astimezone(self.timezone).replace(hour=0, minute=0, second=0, microsecond=0)

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.timezone):%H:%M %Z}"

    @cached_property
    def _by_country(self) -> dict[str, Region]:
        return {code: region for region in self.regions.values() for code in region.countries}

    @cached_property
    def _discounted(self) -> dict[str, bool]:
        return {}


@lru_cache(maxsize=8192)
def _regional_price(standard: int, currency: str, region: Region, fixed: int | None) -> Price:
    rate = Fraction(region.rate) * minor_per_major(region.currency) / minor_per_major(currency)
    if fixed is not None:
        amount, exact = fixed, Fraction(fixed)
    else:
        step = region.step if standard else 0  # what is free is free everywhere
        exact = (standard * Fraction(region.factor) + step) * rate
        amount = round_half_up(exact, region.round_to)
    return Price(amount, region.currency, exact < standard * rate * _DISCOUNTED_BELOW)
