"""What is on sale, as plain values, and what it costs in each region."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Protocol
from zoneinfo import ZoneInfo

from rules import owner_texts, price_levels
from rules.countries import COUNTRIES
from rules.exchange import Rates
from rules.language import ENGLISH, spoken
from rules.money import LEAST_PAYMENTS, smallest_amount
from rules.parity import Parity, ShopCurrency, regions_of
from rules.price_levels import Levels
from rules.products import Kind, Product, Variant
from rules.regions import PARITY_PREFIX, STANDARD, ParityRegion, Price, Region, in_minor_units
from rules.storefront import Brand, DownloadConsent, Page
from rules.tax import NOT_TAXABLE
from rules.wording import day_in_words, moment_in_words


class Named(Protocol):
    @property
    def slug(self) -> str: ...
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Catalogue:
    name: str
    currency: str
    timezone: ZoneInfo
    local_methods: tuple[str, ...]
    regions: Mapping[str, Region]  # that the owner has written
    products: Mapping[str, Product]
    rates: Rates
    levels: Levels
    parity: Parity | None = None
    shop_id: str = ""
    country: str | None = None  # where the business is
    seller: str = ""
    sends_offers: bool = False
    # Until how long before a class its buyer may move or cancel it. None if they may not.
    cancel_hours: int | None = None
    cancel_gives: str = "refund"
    tax_rate: str | None = None
    brand: Brand = field(default_factory=Brand)
    pages: Mapping[str, Page] = field(default_factory=dict)
    download_consent: DownloadConsent = DownloadConsent.EU
    language: str = ENGLISH  # that the owner writes in
    languages: Sequence[str] = ()  # others that buyers may have
    # The owner's translations, by language and then by place, such as "products.wheel.name".
    translations: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # In a translated copy, the catalogue that it was made from.
    original: "Catalogue | None" = field(default=None, compare=False, repr=False)

    @cached_property
    def offered_languages(self) -> list[str]:
        """The shop's own language comes first."""
        return list(dict.fromkeys([self.language, *self.languages]))

    @property
    def is_multilingual(self) -> bool:
        return len(self.offered_languages) > 1

    def offered(self, code: str | None) -> str:
        """That language if buyers may have it, or else the shop's own."""
        return code if code and code in self.offered_languages else self.language

    def in_language(self, code: str | None) -> "Catalogue":
        """A copy with the owner's translations in place of their texts. It must not be saved."""
        if code is None or code == self.language or not self.translations.get(code):
            return self
        if code not in self._copies:
            self._copies[code] = owner_texts.translated(self, self.translations[code])
        return self._copies[code]

    def name_of(self, product: Named) -> str:
        """A product's name in this copy's language.

        A row from the database has only the original.
        """
        return self.products.get(product.slug, product).name

    def as_asked(self, text: str) -> str:
        """A question, one of its choices or a waiver, in this copy's language."""
        texts = self.translations.get(spoken() or "", {}) if self.original else {}
        return texts.get(owner_texts.QUESTIONS + text, text)

    @cached_property
    def on_sale(self) -> list[Product]:
        return [product for product in self.products.values() if product.on_sale]

    @cached_property
    def kinds(self) -> set[Kind]:
        """What it sells or has ever sold. Pages speak only of these, so a small shop stays small.

        A product that was ever ordered can be neither deleted nor changed in kind.
        """
        return {it.kind for it in self.products.values() if it.on_sale or not it.is_a_sample}

    @property
    def has_classes(self) -> bool:
        return any(kind.has_dates for kind in self.kinds)

    @property
    def has_memberships(self) -> bool:
        return Kind.MEMBERSHIP in self.kinds

    @cached_property
    def has_credits(self) -> bool:
        """Whether buyers can hold credits, and so may have a reason to sign in before they pay."""
        gives = self.cancel_gives == "credit" or any(it.classes for it in self.products.values())
        return self.has_classes and gives

    @property
    def currencies(self) -> list[str]:
        return sorted({region.currency for region in self.every_region.values()})

    @cached_property
    def standard(self) -> Region:
        unit = smallest_amount(self.currency)
        return Region(STANDARD, "Standard", self.currency, unit, local_methods=self.local_methods)

    @cached_property
    def parity_regions(self) -> list[ParityRegion]:
        if not (self.parity and self.parity.enabled):
            return []
        written = {code for region in self.regions.values() for code in region.countries}
        currency = ShopCurrency(
            self.currency, self.local_methods, self.rates.in_use, self.least_worth
        )
        found = regions_of(self.parity, price_levels.recent(self.levels), currency)
        return [region for region in found if written.isdisjoint(region.countries)]

    @cached_property
    def every_region(self) -> dict[str, Region]:
        regions = self.standard, *self.regions.values(), *self.parity_regions
        return {region.slug: region for region in regions}

    @cached_property
    def price_groups(self) -> list[tuple[Region, list[str]]]:
        """The countries in groups that have the same prices, each with one of its regions."""
        groups: dict[object, tuple[Region, list[str]]] = {}
        for code in COUNTRIES:
            region = self.region_for(code)
            key = region.formula if isinstance(region, ParityRegion) else region.slug
            groups.setdefault(key, (region, []))[1].append(code)
        return list(groups.values())

    @property
    def follows_ecb(self) -> bool:
        has_local = self.parity and self.parity.enabled and self.parity.local_currencies
        return bool(has_local) or any(region.follows_ecb for region in self.regions.values())

    @cached_property
    def currencies_that_follow_ecb(self) -> set[str]:
        regions = self.every_region.values()
        return {region.currency for region in regions if region.follows_ecb and region.countries}

    @cached_property
    def settles_in(self) -> tuple[str, Decimal] | None:
        """Our guess at the currency of the Stripe account, with its rate."""
        regions = self.standard, *(each for each in self.regions.values() if each.countries)
        rates = [(region.currency, region.rate) for region in regions]
        rates += [each for each in self.rates.in_use.items() if each[0] == "USD"]
        return next((each for each in rates if each[0] in LEAST_PAYMENTS), None)

    @property
    def least_worth(self) -> Fraction:
        """Stripe's smallest payment, in minor units of the shop's currency. 0 if unknown."""
        if self.settles_in is None:
            return Fraction(0)
        currency, rate = self.settles_in
        return LEAST_PAYMENTS[currency] / in_minor_units(rate, self.currency, currency)

    def region_for(self, country: str | None) -> Region:
        return self._by_country.get(country or "", self.standard)

    def region_name(self, slug: str) -> str:
        """For an order's region, which may no longer exist."""
        if slug.startswith(PARITY_PREFIX):
            return COUNTRIES.get(slug.removeprefix(PARITY_PREFIX), slug)
        return self.regions.get(slug, self.standard).name

    def is_discounted(self, region: Region) -> bool:
        if region.slug not in self._discounted:
            prices = (
                self.price(product, region, variant)
                for product in self.on_sale
                for variant in product.variants
                if variant.on_sale
            )
            self._discounted[region.slug] = any(price.discounted for price in prices)
        return self._discounted[region.slug]

    def has_dearer(self, region: Region, than: Region, beyond: Fraction = Fraction(1)) -> bool:
        """Whether anything costs more than `beyond` times its price in `than`.

        With fixed prices, each of two regions can have something dearer than the other.
        """
        if (key := (region.slug, than.slug, beyond)) not in self._has_dearer:
            self._has_dearer[key] = any(
                self.price(product, region, variant).worth
                > self.price(product, than, variant).worth * beyond
                for product in self.on_sale
                for variant in product.variants
                if product.regional and variant.on_sale
            )
        return self._has_dearer[key]

    def price(self, product: Product, region: Region, variant: Variant | None = None) -> Price:
        variant = variant or product.default_variant
        if region.slug == STANDARD or not product.regional:
            return Price.at_standard(variant.price, self.currency)
        return region.price(variant.price, self.currency, variant.fixed_prices.get(region.slug))

    def first_price(
        self, product: Product, region: Region, variant: Variant | None = None
    ) -> Price:
        """The price as it is first shown, which includes the required add-ons."""
        parts = [variant, *(each for each in product.add_ons if each.required)]
        return Price.of_all([self.price(product, region, each) for each in parts])

    def tax_of(self, product: Product, bundle: Product | None = None) -> tuple[str | None, str]:
        """Its tax rate, and its code at Stripe Tax.

        A bundle's own rate and code override its parts'.
        """
        if product.kind.is_money:
            return None, NOT_TAXABLE
        whole = bundle or product
        rate = whole.tax_rate or product.tax_rate or self.tax_rate
        return rate, whole.tax_code or product.tax_code

    def variant(self, row_id: int) -> Variant | None:
        """None only if it is newer than this copy of the catalogue."""
        return self._variants.get(row_id)

    def season(self, now: datetime) -> int:
        """A number that changes whenever a variant's sale begins or ends, to key caches by."""
        return bisect(self._sale_dates, now)

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.timezone)

    def day(self, moment: datetime) -> str:
        """9 March 2030."""
        return day_in_words(moment.astimezone(self.timezone))

    def until(self, end: datetime) -> str:
        """9 March 2030, if it lasts to the end of that day."""
        is_midnight = end == self.midnight_before(end)
        return self.day(end - timedelta(seconds=1)) if is_midnight else self.briefly(end)

    def when(self, moment: datetime) -> str:
        """Sat 9 March 2030, 10:00 GMT."""
        return moment_in_words(moment.astimezone(self.timezone))

    def briefly(self, moment: datetime) -> str:
        """9 Mar 2030, 10:00."""
        local = moment.astimezone(self.timezone)
        return f"{day_in_words(local, 'short')}, {local:%H:%M}"

    def midnight_before(self, moment: datetime) -> datetime:
        return moment.astimezone(self.timezone).replace(hour=0, minute=0, second=0, microsecond=0)

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.timezone):%H:%M %Z}"

    @cached_property
    def _by_country(self) -> dict[str, Region]:
        return {code: region for region in self.every_region.values() for code in region.countries}

    @cached_property
    def _variants(self) -> dict[int | None, Variant]:
        return {
            each.row_id: each for product in self.products.values() for each in product.variants
        }

    @cached_property
    def _sale_dates(self) -> list[datetime]:
        dates = ((each.on_sale_from, each.on_sale_until) for each in self._variants.values())
        return sorted(moment for pair in dates for moment in pair if moment)

    @cached_property
    def _discounted(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _has_dearer(self) -> dict[tuple[str, str, Fraction], bool]:
        return {}

    @cached_property
    def _copies(self) -> dict[str, "Catalogue"]:
        return {}
