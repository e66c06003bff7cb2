"""One of each kind of payment page that a catalogue can lead to, for a trial sale to try."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product as combinations

from rules.catalogue import Catalogue
from rules.checkout_request import LineItem
from rules.methods import CARD, LOCAL_METHODS, method_label


@dataclass(frozen=True)
class TrialSession:
    region: str
    currency: str
    line: LineItem
    method: str
    card_countries: tuple[str, ...]
    has_seats: bool
    is_membership: bool

    @property
    def kind(self) -> str:
        """Pages of one kind send Stripe the same parameters."""
        if self.is_membership:
            way = (
                "card check"
                if self.card_countries and self.method == CARD
                else method_label(self.method)
            )
            return f"{self.currency}, membership, {way}"
        if self.method != CARD:
            return f"{self.currency}, {method_label(self.method)}"
        if self.card_countries:
            return f"{self.currency}, card check"
        return f"{self.currency}, {'seats' if self.has_seats else 'any method'}"


def one_of_each_kind(shop: Catalogue) -> list[TrialSession]:
    """Each kind has its highest price, which is the furthest from Stripe's minimum."""
    by_price = sorted(_all(shop), key=lambda page: page.line["amount"])
    return sorted({page.kind: page for page in by_price}.values(), key=lambda page: page.kind)


def _all(shop: Catalogue) -> Iterator[TrialSession]:
    with_methods = [each for each in shop.parity_regions if each.local_methods]
    regions = [region for region, _ in shop.price_groups] + with_methods
    for product, region in combinations(shop.on_sale, regions):
        price = shop.price(product, region)
        if not price.amount or not (product.regional or region is shop.standard):
            continue
        line = LineItem(
            name=product.name, amount=price.amount, quantity=1, tax_code=shop.tax_of(product)[1]
        )
        local = [
            method
            for method in region.local_methods
            if LOCAL_METHODS[method].takes(price.amount, price.currency)
        ]
        # Staff can waive the card check, so a price that has it also gets a page without.
        is_checked = price.discounted or (region.can_be_chosen and shop.is_discounted(region))
        checks = {(), region.countries if is_checked else ()}
        for method, countries in combinations([CARD, *local], checks):
            yield TrialSession(
                region.slug,
                price.currency,
                line,
                method,
                countries,
                product.kind.has_dates,
                bool(product.interval),
            )
