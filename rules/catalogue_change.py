"""Lay a catalogue file over the shop as it stands, and check that the result holds together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from rules import repeats
from rules.catalogue import DEFAULT_VARIANT, STANDARD, Catalogue, Kind, Product, Region, Variant
from rules.catalogue_file import CatalogueFile, ProductEntry, RegionEntry
from rules.errors import FieldsInvalid, invalid
from rules.methods import LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, show, smallest_amount, to_minor
from rules.problems import problems_in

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
    return _Planner(file, current).plan()


def _stated_or_kept(entry: BaseModel, before: object, names: Iterable[str]) -> dict[str, Any]:
    stated = entry.model_fields_set
    return {
        name: getattr(before if before and name not in stated else entry, name) for name in names
    }


class _Planner:
    def __init__(self, file: CatalogueFile, current: Catalogue | None) -> None:
        self.file = file
        self.problems: list[tuple[str, str]] = []
        if file.shop:
            zone, methods = ZoneInfo(file.shop.timezone), tuple(file.shop.local_methods)
            kept = _stated_or_kept(file.shop, current, _SHOP_DETAILS)
            self.shop = Catalogue(file.shop.name, file.shop.currency, zone, methods, {}, {}, **kept)
        elif current:
            self.shop = current
        else:
            raise FieldsInvalid([("shop", "is required")])
        self.before = current or self.shop

    def plan(self) -> Change:
        regions = dict(self.before.regions)
        regions |= {slug: self._region(slug, entry) for slug, entry in self.file.regions.items()}
        products = dict(self.before.products)
        for slug, entry in self.file.products.items():
            products[slug] = self._product(slug, entry, regions)
        if self.file.products.keys() == products.keys():  # a whole file also sets the order
            products = {slug: products[slug] for slug in self.file.products}
        catalogue = replace(self.shop, regions=regions, products=products)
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
        return Change(catalogue, dates, left_alone, self._skipped())

    def _refuse(self, place: str, problem: str) -> None:
        self.problems.append((place, problem))

    def _minor(self, place: str, major: Decimal, currency: str) -> int:
        try:
            return to_minor(major, currency)
        except ValueError as error:
            self._refuse(place, str(error))
            return 0

    def _region(self, slug: str, entry: RegionEntry) -> Region:
        place = f"regions.{slug}"
        if slug == STANDARD:
            self._refuse(place, "this name is kept for countries in no region")
        if entry.rate is None and entry.currency != self.shop.currency:
            self._refuse(
                f"{place}.rate", f"say how many {entry.currency} one {self.shop.currency} is"
            )
        if entry.rate not in (None, 1) and entry.currency == self.shop.currency:
            self._refuse(
                f"{place}.rate", "must be 1 in the shop's own currency; use factor instead"
            )
        region = Region(
            slug=slug,
            name=entry.name,
            countries=tuple(dict.fromkeys(entry.countries)),
            currency=entry.currency,
            rate=entry.rate or Decimal(1),
            factor=entry.factor,
            can_be_chosen=entry.can_be_chosen,
            step=self._minor(f"{place}.step", entry.step, self.shop.currency),
            round_to=self._minor(f"{place}.round_to", entry.round_to or Decimal(0), entry.currency)
            or smallest_amount(entry.currency),
            local_methods=tuple(dict.fromkeys(entry.local_methods)),
        )
        self._check_methods(place, region)
        return region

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

    def _check_methods(self, place: str, region: Region) -> None:
        for method in (LOCAL_METHODS[name] for name in region.local_methods):
            if method.currency != region.currency:
                self._refuse(f"{place}.local_methods", f"{method.label} needs {method.currency}")
            elif region.countries and method.country not in region.countries:
                self._refuse(
                    f"{place}.local_methods",
                    f"{method.label} needs {method.country} among the countries",
                )

    def _check_countries(self, regions: Iterable[Region]) -> None:
        homes: dict[str, Region] = {}
        # The file's regions come last, so that a clash is named where it can be mended.
        for region in sorted(regions, key=lambda region: region.slug in self.file.regions):
            for country in region.countries:
                if (home := homes.setdefault(country, region)) is not region:
                    self._refuse(
                        f"regions.{region.slug}.countries", f"{country} is also in {home.name}"
                    )

    def _check_currency_changes(self, after: Catalogue, left_alone: list[str]) -> None:
        """Amounts that the file leaves out must not be read as another currency's."""
        if after.currency != self.before.currency and left_alone:
            self._refuse(
                "shop.currency",
                f"to change it, a catalogue file must also restate {', '.join(left_alone)}",
            )
        for product in after.products.values():
            fixed = (slug for variant in product.variants for slug in variant.fixed_prices)
            for slug in () if product.slug in self.file.products else fixed:
                if after.regions[slug].currency != self.before.regions[slug].currency:
                    self._refuse(
                        f"regions.{slug}.currency",
                        f"to change it, clear or restate the fixed price of {product.name}",
                    )

    def _check_prices(self, catalogue: Catalogue) -> None:
        for product in catalogue.products.values():
            for region in (catalogue.standard, *catalogue.regions.values()):
                price = catalogue.price(product, region)
                place = f"products.{product.slug}.price"
                if price.amount > LARGEST_AMOUNT:
                    most = show(LARGEST_AMOUNT, price.currency)
                    self._refuse(place, f"in {region.name} it is over {most}, too much for Stripe")
                    break
                if price.amount <= 0 < product.price:
                    self._refuse(
                        place,
                        f"comes to nothing in {region.name}, which leaves no payment to check "
                        "the country by",
                    )
