"""A quote is a priced cart."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from rules.catalogue import Catalogue, Kind, Product, Region
from rules.errors import CodeUnavailable, Invalid, NotFound
from rules.methods import CARD, LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, round_half_up, show, smallest_amount, spread

MOST_ITEMS = 20
MOST_SEATS_FOR_VISITORS = 10
MOST_SEATS = 500


@dataclass(frozen=True)
class Item:
    """A digital product, or seats on a date."""

    product: str | None = None
    date: str | None = None
    seats: int = 1
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Discount:
    code: str | None = None
    percent: int | None = None
    amount: int | None = None
    currency: str | None = None


@dataclass(frozen=True)
class Unit:
    """One copy of a digital product, or one seat."""

    product: Product
    date: str | None
    attendee: str | None
    list_amount: int
    amount: int


@dataclass(frozen=True)
class Quote:
    region: Region
    units: tuple[Unit, ...]
    code: str | None
    card_countries: tuple[str, ...]  # empty when any card will do
    mixed: bool  # a product with one price worldwide moved the rest to standard prices

    @property
    def currency(self) -> str:
        return self.region.currency

    @property
    def total(self) -> int:
        return sum(unit.amount for unit in self.units)

    @property
    def discount(self) -> int:
        return sum(unit.list_amount for unit in self.units) - self.total

    @property
    def seats(self) -> int:
        return sum(unit.date is not None for unit in self.units)

    @property
    def methods(self) -> list[str]:
        local = self.region.local_methods
        return [CARD, *(m for m in local if LOCAL_METHODS[m].takes(self.total, self.currency))]

    @property
    def fingerprint(self) -> str:
        """Equal for the same cart: the same items, region, total, code and card rule."""
        items = sorted((unit.product.slug, unit.date or "") for unit in self.units)
        terms = repr((items, self.region.slug, self.code, self.card_countries))
        return f"{self.currency}-{self.total}-{hashlib.sha256(terms.encode()).hexdigest()[:16]}"


def is_of_nothing_to_pay(fingerprint: str) -> bool:
    return fingerprint.split("-")[1:2] == ["0"]


def make_quote(
    catalogue: Catalogue,
    region: Region,
    items: Sequence[Item],
    classes: Mapping[str, str],
    discount: Discount | None = None,
    *,
    by_hand: bool = False,
) -> Quote:
    """`classes` gives the product of each date among the items."""
    wanted = _units_wanted(catalogue, items, classes)
    regional = [product.regional for product, _, _ in wanted]
    priced_in = region if all(regional) else catalogue.standard
    prices = [catalogue.price(product, priced_in) for product, _, _ in wanted]
    # Picked by hand, even an undiscounted price may be under the visitor's own.
    card_check = any(
        price.discounted or (by_hand and price.amount and all(regional)) for price in prices
    )
    listed = [price.amount for price in prices]
    total = _after_discount(sum(listed), priced_in.currency, discount)
    if discount and card_check and not total and discount.percent != 100:
        raise CodeUnavailable(
            "That code covers the whole regional price, which leaves no payment to check the "
            "country by. Add something to the cart, or choose standard prices."
        )
    if total > LARGEST_AMOUNT:
        raise Invalid(f"{show(total, priced_in.currency)} is more than one payment can be.")
    amounts = spread(total, listed, smallest_amount(priced_in.currency))
    return Quote(
        region=priced_in,
        units=tuple(
            Unit(*unit, *pair) for unit, *pair in zip(wanted, listed, amounts, strict=True)
        ),
        code=discount.code if discount else None,
        card_countries=priced_in.countries if card_check else (),
        mixed=any(regional) and priced_in != region,
    )


def _units_wanted(
    catalogue: Catalogue, items: Sequence[Item], classes: Mapping[str, str]
) -> list[tuple[Product, str | None, str | None]]:
    if not 1 <= len(items) <= MOST_ITEMS:
        raise Invalid(f"An order has from 1 to {MOST_ITEMS} items.")
    if sum(item.seats for item in items if item.date) > MOST_SEATS:
        raise Invalid(f"An order has at most {MOST_SEATS} seats.")
    units: list[tuple[Product, str | None, str | None]] = []
    for item in items:
        product = catalogue.products.get(classes[item.date] if item.date else item.product or "")
        if product is None or not product.on_sale:
            raise NotFound(f"{item.product or item.date} is not on sale.")
        if item.date:
            if len(item.names) > item.seats:
                raise Invalid(f"{item.date} has more names than seats.")
            names = [*item.names, *[""] * (item.seats - len(item.names))]
            units += [(product, item.date, name or None) for name in names]
        elif product.kind is Kind.CLASS:
            raise Invalid(f"{product.name} is a class: choose one of its dates.")
        elif (product, None, None) in units:
            raise Invalid(f"{product.name} is in the order twice, and one copy is all it takes.")
        else:
            units.append((product, None, None))
    return units


def _after_discount(subtotal: int, currency: str, discount: Discount | None) -> int:
    if discount is None:
        return subtotal
    if discount.percent is not None:
        exact = Fraction(subtotal * discount.percent, 100)
        return subtotal - round_half_up(exact, smallest_amount(currency))
    if discount.currency != currency:
        raise CodeUnavailable(f"That code works only on prices in {discount.currency}.")
    return max(0, subtotal - (discount.amount or 0))
