"""Lay a catalogue file over the shop as it stands, and check that the result holds together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from rules import exchange, price_levels, repeats
from rules.catalogue import DEFAULT_VARIANT, Catalogue, Kind, Product, Variant
from rules.catalogue_file import CatalogueFile, ProductEntry, ShopEntry
from rules.errors import FieldsInvalid, invalid
from rules.problems import problems_in
from rules.region_change import RegionPlanner
from rules.regions import Region

_USUAL_MINUTES = 60
_MOST_DATES = 10_000
# These may have been typed into the dashboard, so a file that leaves them out does not clear them.
_SHOP_DETAILS = ("seller", "cancel_hours", "cancel_gives")
_PRODUCT_DETAILS = (
    "description",
    "access_link",
    "delivered_elsewhere",
    "venue",
    "teacher",
    "cutoff_minutes",
    "questions",
    "waivers",
)


@dataclass(frozen=True)
class DateChange:
    place: str
    ref: str
    product: str
    starts_at: datetime
    capacity: int
    details: dict[str, str]  # its own venue and teacher, where the file states them
    repeated: bool


@dataclass(frozen=True)
class Change:
    catalogue: Catalogue
    dates: list[DateChange]
    left_alone: list[str]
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


def _stated_or_kept(entry: BaseModel, before: object, names: Iterable[str]) -> dict[str, Any]:
    stated = entry.model_fields_set
    return {
        name: getattr(before if before and name not in stated else entry, name) for name in names
    }


def _shop(entry: ShopEntry | None, current: Catalogue | None) -> Catalogue:
    if entry is None:
        if current is None:
            raise FieldsInvalid([("shop", "is required")])
        return current
    return Catalogue(
        name=entry.name,
        currency=entry.currency,
        timezone=ZoneInfo(entry.timezone),
        local_methods=tuple(entry.local_methods),
        regions={},
        products={},
        rates=(current.rates if current else exchange.bundled()).for_shop_in(entry.currency),
        levels=current.levels if current else price_levels.bundled(),
        **_stated_or_kept(entry, current, _SHOP_DETAILS),
    )


class _Planner(RegionPlanner):
    def plan(self) -> Change:
        regions = dict(self.before.regions)
        regions |= {slug: self._region(slug, entry) for slug, entry in self.file.regions.items()}
        products = dict(self.before.products)
        for slug, entry in self.file.products.items():
            products[slug] = self._product(slug, entry, regions)
        if self.file.products.keys() == products.keys():  # a whole file also sets the order
            products = {slug: products[slug] for slug in self.file.products}
        catalogue = replace(self.shop, regions=regions, products=products, parity=self._parity())
        left_alone = [f"regions.{slug}" for slug in regions if slug not in self.file.regions]
        left_alone += [f"products.{slug}" for slug in products if slug not in self.file.products]
        dates = self._dates()
        self._check_packs(products)
        self._check_methods("shop", catalogue.standard)
        self._check_countries(regions.values())
        self._check_currency_changes(catalogue, left_alone)
        if not self.problems:
            self._check_prices(catalogue)
        if self.problems:
            raise FieldsInvalid(self.problems)
        left_alone += ["parity"] if catalogue.parity and not self.file.parity else []
        return Change(catalogue, dates, left_alone, self._skipped())

    def _product(self, slug: str, entry: ProductEntry, regions: Mapping[str, Region]) -> Product:
        place = f"products.{slug}"
        regional = entry.kind is Kind.DIGITAL if entry.regional is None else entry.regional
        if not entry.kind.has_dates and (entry.dates or entry.repeats or entry.minutes):
            self._refuse(f"{place}.kind", "only a class or a course has dates and minutes")
        for key in ("credits", "valid_days", "classes"):
            if bool(getattr(entry, key)) != (entry.kind is Kind.PACK):
                self._refuse(
                    f"{place}.{key}",
                    "is required" if entry.kind is Kind.PACK else "only a pack has this",
                )
        capacities = {each.capacity for group in (entry.dates, entry.repeats) for each in group}
        if entry.kind.is_booked_whole and len(capacities) > 1:
            self._refuse(f"{place}.dates", "a course has the same capacity on every date")
        if (before := self.before.products.get(slug)) and before.kind is not entry.kind:
            self._refuse(f"{place}.kind", "cannot change; add a new product instead")
        if entry.prices and not regional:
            self._refuse(
                f"{place}.prices", "fixed prices are only for a product with regional prices"
            )
        for unknown in entry.prices.keys() - regions.keys():
            self._refuse(f"{place}.prices.{unknown}", "there is no such region")
        default = Variant(
            slug=DEFAULT_VARIANT,
            price=self._minor(f"{place}.price", entry.price, self.shop.currency),
            fixed_prices={
                region: self._minor(f"{place}.prices.{region}", major, regions[region].currency)
                for region, major in entry.prices.items()
                if region in regions
            },
            credits=entry.credits,
            valid_days=entry.valid_days,
        )
        return Product(
            slug=slug,
            kind=entry.kind,
            name=entry.name,
            image=before.image if before else None,
            **_stated_or_kept(entry, before, _PRODUCT_DETAILS),
            variants=(default,),
            regional=regional,
            minutes=entry.minutes or _USUAL_MINUTES if entry.kind.has_dates else None,
            classes=entry.classes,
            on_sale=entry.on_sale,
        )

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
                details = entry.model_dump(include={"venue", "teacher"}, exclude_unset=True)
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

    def _check_packs(self, products: Mapping[str, Product]) -> None:
        for pack in products.values():
            for slug in pack.classes:
                if slug not in products or products[slug].kind is not Kind.CLASS:
                    self._refuse(f"products.{pack.slug}.classes", f"{slug} is not a class")

    def _moment(self, place: str, starts: datetime) -> datetime:
        if starts.tzinfo is None:
            starts = starts.replace(tzinfo=self.shop.timezone)
            if starts.utcoffset() != starts.replace(fold=1).utcoffset():
                self._refuse(
                    place,
                    f"the clocks change at {starts:%H:%M on %Y-%m-%d} in {self.shop.timezone}; "
                    "choose another time (a file can also give an offset, such as +01:00)",
                )
        return starts.astimezone(UTC)
