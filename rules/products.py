"""A product, and the ways to buy it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TypedDict

from rules.language import pgettext
from rules.questions import Question, QuestionEntry, questions_of
from rules.storefront import Picture, Sample

DEFAULT_VARIANT = "default"
# The products that set-up offers to look around with, by slug.
SAMPLE_NAMES = {
    "sample-class": "Sample class",
    "sample-pack": "Sample pack of five",
    "sample-download": "Sample download",
}


class Kind(StrEnum):
    DIGITAL = "digital"
    CLASS = "class"
    COURSE = "course"  # one purchase is a seat on each of its dates
    PACK = "pack"  # credits for classes
    BUNDLE = "bundle"  # of digital products and packs
    GIFT_CARD = "gift_card"
    MEMBERSHIP = "membership"

    @property
    def has_dates(self) -> bool:
        return self in (Kind.CLASS, Kind.COURSE)

    @property
    def is_booked_whole(self) -> bool:
        """Whether a seat is on all of its dates, and not on one that the buyer picks."""
        return self is Kind.COURSE

    @property
    def is_used_up(self) -> bool:
        """Whether it gets used up, so that one buyer may want several."""
        return self not in (Kind.DIGITAL, Kind.BUNDLE, Kind.MEMBERSHIP)

    @property
    def is_regional_by_default(self) -> bool:
        return self in (Kind.DIGITAL, Kind.BUNDLE)

    @property
    def can_have_add_ons(self) -> bool:
        return self not in (Kind.BUNDLE, Kind.GIFT_CARD, Kind.MEMBERSHIP)

    @property
    def is_priced_by_parts(self) -> bool:
        """Its price is spread over what it contains. A membership keeps its own."""
        return self is Kind.BUNDLE

    @property
    def is_money(self) -> bool:
        """Whether it is sold at face value: no regional price, code, credit, gift card or tax."""
        return self is Kind.GIFT_CARD


class Interval(StrEnum):
    MONTH = "month"
    YEAR = "year"

    @property
    def months(self) -> int:
        return 12 if self is Interval.YEAR else 1


@dataclass(frozen=True)
class Variant:
    """One way to buy a product, or something to add to it: its price, and what that gives."""

    slug: str
    price: int
    fixed_prices: Mapping[str, int]  # by region
    name: str = ""  # the default one may have none
    on_sale: bool = True  # one that is withdrawn stays, for the lines that name it
    on_sale_from: datetime | None = None
    on_sale_until: datetime | None = None
    limit: int | None = None  # on each date or, with no dates, in all
    credits: int | None = None
    valid_days: int | None = None
    activations: int | None = None  # of its licence key
    is_add_on: bool = False
    required: bool = False
    row_id: int | None = field(default=None, compare=False, repr=False)  # once it is saved

    @property
    def label(self) -> str:
        return self.name or pgettext("a product's usual price", "Standard")

    def is_on_sale(self, now: datetime | None) -> bool:
        """If `now` is None, its sale dates are ignored."""
        if now is None:
            return self.on_sale
        has_ended = self.on_sale_until is not None and self.on_sale_until <= now
        return self.on_sale and (self.on_sale_from or now) <= now and not has_ended


class LineTerms(TypedDict, total=False):
    """What a buyer was promised or had to accept, which a later edit must not change."""

    waivers: list[str]
    credits: int
    valid_days: int
    classes: list[str]
    activations: int
    value: int  # of a gift card
    # Of a membership. With classes and no `credits`, it has no limit.
    months: int
    renews_for: int
    for_the_member: bool  # a seat that nobody else may have
    add_on: bool
    first_time_only: bool


@dataclass(frozen=True)
class Product:
    slug: str
    kind: Kind
    name: str
    description: str
    variants: tuple[Variant, ...]  # the default one comes first, and add-ons are included
    regional: bool
    minutes: int | None
    on_sale: bool
    first_time_only: bool
    access_link: str
    delivered_elsewhere: bool  # by the seller's app, or by hand
    venue: str
    teacher: str
    cutoff_minutes: int
    questions: list[QuestionEntry]
    waivers: list[str]
    classes: list[str]
    contains: list[str]
    interval: Interval | None = None  # of a membership
    tax_rate: str | None = None  # None for the shop's
    tax_code: str = ""  # Stripe Tax's. Empty for the account's default.
    group: str = ""  # the heading that it is listed under
    what_to_bring: str = ""
    pictures: tuple[Picture, ...] = ()  # the first is its cover
    sample: Sample | None = None

    @property
    def default_variant(self) -> Variant:
        return self.variants[0]

    @property
    def price(self) -> int:
        return self.default_variant.price

    @property
    def is_a_sample(self) -> bool:
        """One that the owner has renamed is their own now."""
        return SAMPLE_NAMES.get(self.slug) == self.name

    @property
    def asked(self) -> list[Question]:
        return questions_of(self.questions)

    @property
    def add_ons(self) -> list[Variant]:
        return [each for each in self.variants if each.is_add_on and each.on_sale]

    @property
    def optional_add_ons(self) -> list[Variant]:
        return [each for each in self.add_ons if not each.required]

    @property
    def one_is_enough(self) -> bool:
        """Whether an order may have only one copy of it."""
        is_introductory = self.first_time_only and not self.kind.has_dates
        return is_introductory or not (self.kind.is_used_up or self.default_variant.activations)

    def variant(self, slug: str) -> Variant | None:
        return next((each for each in self.variants if each.slug == slug), None)

    def variants_on_sale(self, now: datetime | None) -> list[Variant]:
        return [each for each in self.variants if not each.is_add_on and each.is_on_sale(now)]

    def terms_of(self, variant: Variant) -> LineTerms:
        if variant.is_add_on:
            return LineTerms(add_on=True)
        terms = LineTerms()
        if self.waivers and self.kind.has_dates:
            terms["waivers"] = self.waivers
        default = self.default_variant
        if default.credits and default.valid_days:
            terms["credits"] = variant.credits or default.credits
            terms["valid_days"] = variant.valid_days or default.valid_days
            terms["classes"] = self.classes
        if self.interval:
            terms["months"], terms["classes"] = self.interval.months, self.classes
            if credits := variant.credits or default.credits:
                terms["credits"] = credits
        if activations := variant.activations or default.activations:
            terms["activations"] = activations
        if self.kind.is_money:
            terms["value"] = variant.price
        if self.first_time_only:
            terms["first_time_only"] = True
        return terms
