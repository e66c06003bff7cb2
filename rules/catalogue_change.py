"""Merge a catalogue file into the current catalogue, and check that the result is consistent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from rules import exchange, owner_texts, price_levels, repeats
from rules.catalogue import Catalogue
from rules.catalogue_file import DATE_DETAILS, LONGEST_PAGE, CatalogueFile, ShopEntry
from rules.errors import FieldsInvalid, invalid
from rules.problems import problems_in
from rules.product_change import ProductPlanner, stated_or_kept
from rules.storefront import Brand, Page
from rules.text import NAME_LENGTH, one_line

_MOST_DATES, _MOST_PAGES = 10_000, 50
# These may have been typed into the dashboard, so a file that leaves them out does not clear them.
_SHOP_DETAILS = (
    "country",
    "seller",
    "cancel_hours",
    "cancel_gives",
    "tax_rate",
    "download_consent",
    "language",
    "languages",
)
BRAND_KEYS = (
    "colour",
    "type_style",
    "headline",
    "introduction",
    "email",
    "phone",
    "postal_address",
)


@dataclass(frozen=True)
class DateChange:
    place: str
    ref: str
    product: str
    starts_at: datetime
    capacity: int
    details: dict[str, Any]  # its own venue and teacher, and whether it is unlisted, if stated
    repeated: bool


@dataclass(frozen=True)
class Change:
    catalogue: Catalogue
    dates: list[DateChange]
    left_alone: list[str]
    withdrawn: list[str]  # variants and add-ons that were on sale
    # (place, product, start) of each day that a repeat skips
    skipped: list[tuple[str, str, datetime]]


def plan(document: Mapping[str, Any], current: Catalogue | None) -> Change:
    """Raises FieldsInvalid with every problem found. What the file leaves out is kept."""
    try:
        file = CatalogueFile.model_validate(document)
    except ValidationError as error:
        raise FieldsInvalid(problems_in(error)) from None
    shop = _shop(file.shop, current)
    return _Planner(file, current or shop, shop).plan()


def _shop(entry: ShopEntry | None, current: Catalogue | None) -> Catalogue:
    if entry is None:
        if current is None:
            raise FieldsInvalid([("shop", "is required")])
        return current
    brand = current.brand if current else Brand()
    return Catalogue(
        name=entry.name,
        currency=entry.currency,
        timezone=ZoneInfo(entry.timezone),
        local_methods=tuple(entry.local_methods),
        regions={},
        products={},
        rates=(current.rates if current else exchange.bundled()).for_shop_in(entry.currency),
        levels=current.levels if current else price_levels.bundled(),
        brand=replace(brand, **stated_or_kept(entry, brand, BRAND_KEYS)),
        **stated_or_kept(entry, current, _SHOP_DETAILS),
    )


class _Planner(ProductPlanner):
    def plan(self) -> Change:
        regions = dict(self.before.regions)
        regions |= {slug: self._region(slug, entry) for slug, entry in self.file.regions.items()}
        products = dict(self.before.products)
        for slug, entry in self.file.products.items():
            products[slug] = self._product(slug, entry, regions)
        if self.file.products.keys() == products.keys():  # a whole file also sets the order
            products = {slug: products[slug] for slug in self.file.products}
        catalogue = replace(
            self.shop,
            regions=regions,
            products=products,
            parity=self._parity(),
            pages=self._pages(),
        )
        catalogue = replace(catalogue, translations=self._translations(catalogue))
        left_alone = [f"regions.{slug}" for slug in regions if slug not in self.file.regions]
        left_alone += [f"products.{slug}" for slug in products if slug not in self.file.products]
        left_alone += [f"pages.{slug}" for slug in catalogue.pages if slug not in self.file.pages]
        dates = self._dates()
        self._check_contents(products)
        self._check_methods("shop", catalogue.standard)
        self._check_countries(regions.values())
        self._check_currency_changes(catalogue, left_alone)
        if not self.problems:
            self._check_prices(catalogue)
        if self.problems:
            raise FieldsInvalid(self.problems)
        left_alone += ["parity"] if catalogue.parity and not self.file.parity else []
        return Change(catalogue, dates, left_alone, self._withdrawn(products), self._skipped())

    def _pages(self) -> dict[str, Page]:
        stated = {
            slug: Page(
                slug,
                entry.title,
                entry.body,
                **stated_or_kept(entry, self.before.pages.get(slug), ("must_accept", "published")),
            )
            for slug, entry in self.file.pages.items()
        }
        if len(pages := {**self.before.pages, **stated}) > _MOST_PAGES:
            self._refuse("pages", f"a shop can have at most {_MOST_PAGES} pages; delete one first")
        return stated if stated.keys() == pages.keys() else pages  # a whole file sets the order

    def _translations(self, catalogue: Catalogue) -> dict[str, dict[str, str]]:
        """An empty text removes a translation."""
        originals = owner_texts.texts_of(catalogue) if self.file.translations else {}
        found = {code: dict(texts) for code, texts in self.before.translations.items()}
        for code, texts in self.file.translations.items():
            for place, text in texts.items():
                where, is_name = f"translations.{code}.{place}", owner_texts.is_name(place)
                is_short = is_name and not place.startswith(owner_texts.QUESTIONS)
                longest = NAME_LENGTH if is_short else LONGEST_PAGE
                if text and place not in originals:
                    self._refuse(where, "the catalogue has no such text to translate")
                elif len(text) > longest:
                    self._refuse(where, f"use at most {longest:,} characters")
                found.setdefault(code, {})[place] = one_line(text) if is_name else text
        return {
            code: {place: text for place, text in texts.items() if text}
            for code, texts in found.items()
        }

    def _dates(self) -> list[DateChange]:
        dates: dict[str, DateChange] = {}
        for slug, product in self.file.products.items():
            listed = [(f"dates[{index}]", entry) for index, entry in enumerate(product.dates)]
            made = [
                (f"repeats[{index}]", entry)
                for index, entry in repeats.expand(slug, product.repeats)
            ]
            for where, entry in listed + made:
                place, repeated = f"products.{slug}.{where}", where.startswith("repeats")
                if entry.ref in dates:
                    self._refuse(f"{place}.ref", f"{entry.ref} is also {dates[entry.ref].place}")
                starts_at = self._moment(
                    f"{place}.{'time' if repeated else 'starts'}", entry.starts
                )
                details = entry.model_dump(include=DATE_DETAILS, exclude_unset=True)
                dates[entry.ref] = DateChange(
                    place, entry.ref, slug, starts_at, entry.capacity, details, repeated
                )
            if len(dates) > _MOST_DATES:
                raise invalid(
                    f"products.{slug}", f"one file can have at most {_MOST_DATES:,} dates"
                )
        return list(dates.values())

    def _skipped(self) -> list[tuple[str, str, datetime]]:
        return [
            (
                f"products.{slug}.repeats[{index}].skip",
                slug,
                starts.replace(tzinfo=self.shop.timezone),
            )
            for slug, product in self.file.products.items()
            for index, repeat in enumerate(product.repeats)
            for starts in repeats.skipped(repeat)
        ]
