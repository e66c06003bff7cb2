"""The part of a catalogue change that is about regions, rates and parity."""

from collections.abc import Iterable
from decimal import Decimal

from rules import price_levels
from rules.catalogue import Catalogue
from rules.catalogue_file import ECB, CatalogueFile, RegionEntry
from rules.countries import in_sentence
from rules.methods import LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, show, smallest_amount, to_minor
from rules.parity import Parity
from rules.products import Product, Variant
from rules.regions import STANDARD, Region


class RegionPlanner:
    """It collects problems and goes on, so that all of a file's are named at once."""

    def __init__(self, file: CatalogueFile, before: Catalogue, shop: Catalogue) -> None:
        """`shop` has the file's [shop] table laid over it, and nothing else yet."""
        self.file, self.before, self.shop = file, before, shop
        self.problems: list[tuple[str, str]] = []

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
        follows_ecb = str(entry.rate) == ECB
        region = Region(
            slug=slug,
            name=entry.name,
            countries=tuple(dict.fromkeys(entry.countries)),
            currency=entry.currency,
            rate=self._rate(f"{place}.rate", entry, follows_ecb),
            follows_ecb=follows_ecb and entry.currency != self.shop.currency,
            factor=entry.factor,
            can_be_chosen=entry.can_be_chosen,
            step=self._minor(f"{place}.step", entry.step, self.shop.currency),
            round_to=self._minor(f"{place}.round_to", entry.round_to or Decimal(0), entry.currency)
            or smallest_amount(entry.currency),
            local_methods=tuple(dict.fromkeys(entry.local_methods)),
        )
        self._check_methods(place, region)
        return region

    def _rate(self, place: str, entry: RegionEntry, follows_ecb: bool) -> Decimal:
        ours, its = self.shop.currency, entry.currency
        if its == ours:
            if entry.rate not in (None, 1, ECB):
                self._refuse(place, "must be 1 in the shop's own currency; use factor instead")
            return Decimal(1)
        rate = self.shop.rates.in_use.get(its) if follows_ecb else entry.rate
        if rate is None:
            lacking = its if self.shop.rates.in_use else ours
            why = f"the European Central Bank has no rate for {lacking}, so " if follows_ecb else ""
            self._refuse(place, f"{why}say how many {its} one {ours} is")
        return rate or Decimal(1)

    def _parity(self) -> Parity | None:
        parity = self.before.parity
        if entry := self.file.parity:
            left_out = tuple(sorted(set(entry.left_out)))
            parity = Parity(**entry.model_dump(exclude={"left_out"}), left_out=left_out)
            if parity.home not in price_levels.recent(self.shop.levels):
                self._refuse(
                    "parity.home",
                    f"the World Bank has no recent price level for {in_sentence(parity.home)}; "
                    "choose a country where life costs about the same",
                )
        if parity and parity.enabled and parity.local_currencies and not self.shop.rates.in_use:
            self._refuse(
                "parity.local_currencies" if entry else "shop.currency",
                f"the European Central Bank has no rate for {self.shop.currency}, so parity "
                "prices cannot be in local currencies",
            )
        return parity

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
            old = self.before.products.get(product.slug)
            kept = [new for new in product.variants if old and new is old.variant(new.slug)]
            for variant in (each for each in kept if each.on_sale):
                self._check_kept_prices(after, product, variant, is_named=product is not old)

    def _check_kept_prices(
        self, after: Catalogue, product: Product, variant: Variant, *, is_named: bool
    ) -> None:
        if after.currency != self.before.currency and is_named:
            problem = f"to change it, also restate {variant.label} of {product.name}"
            self._refuse("shop.currency", problem)
        for slug in variant.fixed_prices:
            if after.regions[slug].currency != self.before.regions[slug].currency:
                self._refuse(
                    f"regions.{slug}.currency",
                    f"to change it, clear or restate the fixed price of {product.name}",
                )

    def _check_prices(self, catalogue: Catalogue) -> None:
        # A parity price can go wrong only by growing in another currency.
        by_factor = sorted(catalogue.parity_regions, key=lambda region: region.factor)
        converted = {each.currency: each for each in by_factor if each.follows_ecb}.values()
        regions = [catalogue.standard, *catalogue.regions.values(), *converted]
        changed = [each for each in regions if each != self.before.every_region.get(each.slug)]
        for product in catalogue.products.values():
            # A price whose product and region are both as they were was checked when it was saved.
            is_kept = product is self.before.products.get(product.slug)
            for variant in (each for each in product.variants if each.on_sale):
                self._check_price(catalogue, product, variant, changed if is_kept else regions)

    def _check_price(
        self, catalogue: Catalogue, product: Product, variant: Variant, regions: Iterable[Region]
    ) -> None:
        table = "add_ons" if variant.is_add_on else "variants"
        within = "" if variant is product.default_variant else f".{table}.{variant.slug}"
        place = f"products.{product.slug}{within}.price"
        for region in regions:
            price = catalogue.price(product, region, variant)
            if price.amount > LARGEST_AMOUNT:
                most = show(LARGEST_AMOUNT, price.currency)
                self._refuse(place, f"in {region.name} it is over {most}, too much for Stripe")
                break
            if price.amount <= 0 < variant.price:
                self._refuse(
                    place,
                    f"comes to nothing in {region.name}, which leaves no payment to check the "
                    "country by",
                )
