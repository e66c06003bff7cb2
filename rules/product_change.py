"""The part of a catalogue change that is about products, and their variants and add-ons."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from rules.catalogue_file import AddOnEntry, PricedEntry, ProductEntry, VariantEntry
from rules.products import DEFAULT_VARIANT, Kind, Product, Variant
from rules.questions import Question
from rules.region_change import RegionPlanner
from rules.regions import Region
from rules.tax import NOT_TAXABLE

_USUAL_MINUTES = 60
# These may have been typed into the dashboard, so a file that leaves them out does not clear them.
_PRODUCT_DETAILS = (
    "description",
    "group",
    "what_to_bring",
    "first_time_only",
    "access_link",
    "delivered_elsewhere",
    "venue",
    "teacher",
    "cutoff_minutes",
    "waivers",
    "tax_rate",
    "tax_code",
)
# The keys that only some kinds have, and whether each must.
_OF_SOME_KINDS = {
    "credits": {Kind.PACK: True, Kind.MEMBERSHIP: False},
    "valid_days": {Kind.PACK: True},
    "classes": {Kind.PACK: True, Kind.MEMBERSHIP: False},
    "contains": {Kind.BUNDLE: True, Kind.MEMBERSHIP: False},
    "interval": {Kind.MEMBERSHIP: True},
    "what_to_bring": {Kind.CLASS: False, Kind.COURSE: False},
}

Regions = Mapping[str, Region]


def stated_or_kept(entry: BaseModel, before: object, names: Iterable[str]) -> dict[str, Any]:
    stated = entry.model_fields_set
    return {
        name: getattr(before if before and name not in stated else entry, name) for name in names
    }


class ProductPlanner(RegionPlanner):
    def _product(self, slug: str, entry: ProductEntry, regions: Regions) -> Product:
        place, before = f"products.{slug}", self.before.products.get(slug)
        regional = entry.kind.is_regional_by_default if entry.regional is None else entry.regional
        self._check_kind(place, entry, before)
        # A product with one price worldwide has no region to give a fixed price in.
        variants = self._variants(place, entry, before, regions if regional else None)
        questions = [Question(**each.model_dump()).entry for each in entry.questions]
        is_kept = before and "questions" not in entry.model_fields_set
        return Product(
            slug=slug,
            kind=entry.kind,
            name=entry.name,
            pictures=before.pictures if before else (),
            sample=before.sample if before else None,
            **stated_or_kept(entry, before, _PRODUCT_DETAILS),
            questions=before.questions if before and is_kept else questions,
            variants=variants,
            regional=regional,
            minutes=entry.minutes or _USUAL_MINUTES if entry.kind.has_dates else None,
            classes=entry.classes,
            contains=list(dict.fromkeys(entry.contains)),
            interval=entry.interval,
            on_sale=entry.on_sale,
        )

    def _check_kind(self, place: str, entry: ProductEntry, before: Product | None) -> None:
        kind = entry.kind
        if not kind.has_dates and (entry.dates or entry.repeats or entry.minutes):
            self._refuse(f"{place}.kind", "only a class or a course has dates and minutes")
        for key, kinds in _OF_SOME_KINDS.items():
            if kinds.get(kind) and not getattr(entry, key):
                self._refuse(f"{place}.{key}", "is required")
            elif getattr(entry, key) and kind not in kinds:
                self._refuse(f"{place}.{key}", f"only a {' or a '.join(kinds)} has this")
        if kind is Kind.MEMBERSHIP:
            self._check_membership(place, entry, before)
        capacities = {each.capacity for group in (entry.dates, entry.repeats) for each in group}
        if kind.is_booked_whole and len(capacities) > 1:
            self._refuse(f"{place}.dates", "a course has the same capacity on every date")
        if before and before.kind is not kind:
            self._refuse(f"{place}.kind", "cannot change; add a new product instead")
        if entry.licence and kind is not Kind.DIGITAL:
            self._refuse(f"{place}.licence", "only a digital product has this")
        if entry.add_ons and not kind.can_have_add_ons:
            self._refuse(f"{place}.add_ons", "a bundle, a gift card or a membership has none")
        if entry.regional and kind.is_money:
            self._refuse(f"{place}.regional", "a gift card is sold at its face value everywhere")
        for key in ("tax_rate", "tax_code") if kind.is_money else ():
            if getattr(entry, key) not in (None, "", "0", NOT_TAXABLE):
                self._refuse(f"{place}.{key}", "a gift card has no tax until it is spent")

    def _check_membership(self, place: str, entry: ProductEntry, before: Product | None) -> None:
        if entry.credits and not entry.classes:
            self._refuse(f"{place}.classes", "say which classes its credits are for")
        if before and before.interval and entry.interval not in (None, before.interval):
            self._refuse(f"{place}.interval", "cannot change; add a new membership instead")

    def _variants(
        self, place: str, entry: ProductEntry, before: Product | None, regions: Regions | None
    ) -> tuple[Variant, ...]:
        """In the order that they were first made.

        One that the file's table leaves out is taken off sale.
        """
        stated, old = entry.model_fields_set, before.variants if before else ()
        default = self._priced(place, DEFAULT_VARIANT, entry, entry.kind, regions)
        keeps_licence = old and "licence" not in stated
        activations = (
            old[0].activations if keeps_licence else entry.licence and entry.licence.activations
        )
        default = replace(
            default,
            name=old[0].name if old and "variant_name" not in stated else entry.variant_name,
            on_sale=True,
            credits=entry.credits,
            valid_days=entry.valid_days,
            activations=activations or None,
        )
        found = {DEFAULT_VARIANT: default}
        for each in old[1:]:
            is_restated = ("add_ons" if each.is_add_on else "variants") in stated
            found[each.slug] = replace(
                each,
                on_sale=each.on_sale and not is_restated,
                fixed_prices={} if is_restated or regions is None else each.fixed_prices,
                credits=each.credits if default.credits else None,
                activations=each.activations if default.activations else None,
            )
        for where, new in self._stated_variants(place, entry, default, regions):
            twin = found.get(new.slug)
            if new.slug == DEFAULT_VARIANT or (twin and twin.is_add_on != new.is_add_on):
                self._refuse(where, "this product already uses that name for something else")
            found[new.slug] = new
        return tuple(found.values())

    def _stated_variants(
        self, place: str, entry: ProductEntry, default: Variant, regions: Regions | None
    ) -> Iterator[tuple[str, Variant]]:
        tables: dict[str, Mapping[str, VariantEntry | AddOnEntry]]
        tables = {"variants": entry.variants, "add_ons": entry.add_ons}
        for table, entries in tables.items():
            for slug, each in entries.items():
                priced = self._priced(
                    where := f"{place}.{table}.{slug}", slug, each, entry.kind, regions
                )
                if isinstance(each, AddOnEntry):
                    yield where, replace(priced, is_add_on=True, required=each.required)
                else:
                    yield where, self._with_terms(where, priced, each, default)

    def _priced(
        self, place: str, slug: str, entry: PricedEntry, kind: Kind, regions: Regions | None
    ) -> Variant:
        if kind.is_money and not entry.price:
            self._refuse(f"{place}.price", "a gift card must be worth something")
        if entry.prices and regions is None:
            self._refuse(
                f"{place}.prices", "fixed prices are only for a product with regional prices"
            )
        fixed = {}
        for region, major in entry.prices.items() if regions is not None else ():
            if regions and region in regions:
                fixed[region] = self._minor(
                    f"{place}.prices.{region}", major, regions[region].currency
                )
            else:
                self._refuse(f"{place}.prices.{region}", "there is no such region")
        price = self._minor(f"{place}.price", entry.price, self.shop.currency)
        return Variant(slug, price, fixed, entry.name, entry.on_sale)

    def _with_terms(
        self, place: str, priced: Variant, entry: VariantEntry, default: Variant
    ) -> Variant:
        own = entry.model_dump(include={"credits", "valid_days", "activations"})
        for key, value in own.items():
            if value and not getattr(default, key):
                needs = {
                    "activations": "a product with a licence",
                    "credits": "a pack, or a membership with credits,",
                }.get(key, "a pack")
                self._refuse(f"{place}.{key}", f"only {needs} has this")
        begins = self._day_or_moment(f"{place}.from", entry.first, 0) if entry.first else None
        ends = self._day_or_moment(f"{place}.until", entry.until, 1) if entry.until else None
        if begins and ends and ends <= begins:
            self._refuse(f"{place}.until", "must be after its start")
        return replace(priced, on_sale_from=begins, on_sale_until=ends, limit=entry.limit, **own)

    def _withdrawn(self, products: Mapping[str, Product]) -> list[str]:
        return [
            f"{each.name} ({product.name})"
            for product in self.before.products.values()
            for each, now in zip(product.variants, products[product.slug].variants, strict=False)
            if each.on_sale and not now.on_sale
        ]

    def _check_contents(self, products: Mapping[str, Product]) -> None:
        def is_one_of(slug: str, *kinds: Kind) -> bool:
            return slug in products and products[slug].kind in kinds

        for each in products.values():
            for slug in (it for it in each.classes if not is_one_of(it, Kind.CLASS)):
                self._refuse(f"products.{each.slug}.classes", f"{slug} is not a class")
            kinds = (Kind.DIGITAL,) if each.interval else (Kind.DIGITAL, Kind.PACK)
            for slug in (it for it in each.contains if not is_one_of(it, *kinds)):
                problem = f"{slug} is not a digital product{'' if each.interval else ' or a pack'}"
                self._refuse(f"products.{each.slug}.contains", problem)

    def _day_or_moment(self, place: str, when: date, days_later: int) -> datetime:
        """A plain day means its first midnight or, with `days_later` of 1, the one that ends it."""
        if isinstance(when, datetime):
            return self._moment(place, when)
        return self.shop.start_of(when + timedelta(days_later)).astimezone(UTC)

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
