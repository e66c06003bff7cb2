"""A quote is a priced cart."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import zip_longest

from rules import card_check
from rules.catalogue import Catalogue, LineTerms, Product, Variant
from rules.errors import CodeUnavailable, Invalid, NotFound
from rules.methods import CARD, LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, round_half_up, show, smallest_amount, spread
from rules.placement import Placement
from rules.regions import Price, Region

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
    answers: tuple[Mapping[str, str], ...] = ()  # for each seat, by question


@dataclass(frozen=True)
class Discount:
    code: str | None = None
    percent: int | None = None
    amount: int | None = None
    currency: str | None = None


@dataclass(frozen=True)
class Credits:
    """Typed where a code is. Each pays for one seat in one of these classes."""

    code: str
    number: int
    classes: Sequence[str]


@dataclass(frozen=True)
class Unit:
    """One copy of a digital product, or one seat."""

    product: Product
    variant: Variant
    date: str | None
    attendee: str | None
    answers: Mapping[str, str]
    price: Price
    amount: int = 0  # after a code or a credit
    by_credit: bool = False

    @property
    def list_amount(self) -> int:
        return self.price.amount

    @property
    def terms(self) -> LineTerms:
        return self.product.terms_of(self.variant)

    @property
    def unaccepted(self) -> list[str]:
        return [each for each in self.terms.get("waivers", []) if not self.answers.get(each)]


@dataclass(frozen=True)
class Quote:
    placed: Placement
    units: tuple[Unit, ...]
    code: str | None
    card_countries: tuple[str, ...]  # empty when any card will do
    mixed: bool  # a product with one price worldwide moved the rest to standard prices

    @property
    def region(self) -> Region:
        return self.placed.region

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
    def worth(self) -> Fraction:
        """The total in the shop's currency, to compare with another region's."""
        listed = sum(unit.list_amount for unit in self.units)
        return (
            sum((unit.price.worth for unit in self.units), Fraction()) * self.total / (listed or 1)
        )

    @property
    def seats(self) -> int:
        return sum(unit.date is not None for unit in self.units)

    @property
    def methods(self) -> list[str]:
        local = self.region.local_methods
        return [CARD, *(m for m in local if LOCAL_METHODS[m].takes(self.total, self.currency))]

    @property
    def fingerprint(self) -> str:
        """Equal for the same cart: the same items, terms, region, total, code and card rule."""
        items = sorted(
            (unit.product.slug, unit.variant.slug, unit.date or "", repr(unit.terms))
            for unit in self.units
        )
        terms = repr((items, self.region.slug, self.code, tuple(sorted(self.card_countries))))
        return f"{self.currency}-{self.total}-{hashlib.sha256(terms.encode()).hexdigest()[:16]}"


def is_of_nothing_to_pay(fingerprint: str) -> bool:
    return fingerprint.split("-")[1:2] == ["0"]


def make_quote(
    catalogue: Catalogue,
    placed: Placement,
    items: Sequence[Item],
    classes: Mapping[str, str],
    discount: Discount | Credits | None = None,
) -> Quote:
    """`classes` gives the product of each date among the items."""
    wanted = _units_wanted(catalogue, items, classes)
    regional = [unit.product.regional for unit in wanted]
    priced_in = placed if all(regional) else Placement(catalogue.standard)
    currency = priced_in.region.currency
    prices = [catalogue.price(unit.product, priced_in.region, unit.variant) for unit in wanted]
    covered = _covered(wanted, prices, discount) if isinstance(discount, Credits) else set()
    payable = [0 if index in covered else price.amount for index, price in enumerate(prices)]
    is_checked = any(
        owed and (price.discounted or priced_in.by_hand)
        for owed, price in zip(payable, prices, strict=True)
    )
    off = discount if isinstance(discount, Discount) else None
    total = _after_discount(sum(payable), currency, off)
    _check_total(total, currency, is_checked and not (off and off.percent == 100))
    amounts = spread(total, payable, smallest_amount(currency))
    units = tuple(
        replace(unit, price=prices[index], amount=amounts[index], by_credit=index in covered)
        for index, unit in enumerate(wanted)
    )
    passing = is_checked and card_check.countries_that_pass(catalogue, priced_in, _to_pay(units))
    return Quote(
        placed=priced_in,
        units=units,
        code=discount.code if discount else None,
        card_countries=passing or (),
        mixed=any(regional) and priced_in.region != placed.region,
    )


def _to_pay(units: Sequence[Unit]) -> card_check.Wanted:
    owed = [unit for unit in units if not unit.by_credit]
    numbers = Counter((unit.product.slug, unit.variant.slug) for unit in owed)
    one_of = {(unit.product.slug, unit.variant.slug): unit for unit in owed}
    return [(one_of[key].product, one_of[key].variant, number) for key, number in numbers.items()]


def _units_wanted(
    catalogue: Catalogue, items: Sequence[Item], classes: Mapping[str, str]
) -> list[Unit]:
    if not 1 <= len(items) <= MOST_ITEMS:
        raise Invalid(f"An order has from 1 to {MOST_ITEMS} items.")
    if sum(item.seats for item in items if item.date) > MOST_SEATS:
        raise Invalid(f"An order has at most {MOST_SEATS} seats.")
    units: list[Unit] = []
    for item in items:
        product = catalogue.products.get(classes[item.date] if item.date else item.product or "")
        if product is None or not product.on_sale:
            raise NotFound(f"{item.product or item.date} is not on sale.")
        variant = product.default_variant
        unit = Unit(product, variant, None, None, {}, catalogue.price(product, catalogue.standard))
        if item.date:
            units += _seats(unit, item)
        elif product.kind.has_dates:
            raise Invalid(f"{product.name} is a class: choose one of its dates.")
        elif item.seats > 1 or item.names:
            raise Invalid(f"{product.name} has no seats or names.")
        elif not product.kind.is_used_up and any(each.product is product for each in units):
            raise Invalid(f"{product.name} is in the order twice, and one copy is all it takes.")
        else:
            units.append(unit)
    return units


def _seats(unnamed: Unit, item: Item) -> list[Unit]:
    if max(len(item.names), len(item.answers)) > item.seats:
        raise Invalid(f"{item.date} has more names than seats.")
    seats = zip_longest(range(item.seats), item.names, item.answers)
    return [
        replace(unnamed, date=item.date, attendee=name or None, answers=answers or {})
        for _, name, answers in seats
    ]


def _covered(units: Sequence[Unit], prices: Sequence[Price], credits: Credits) -> set[int]:
    """The dearest seats that the credits are good for."""
    eligible = [
        index
        for index, unit in enumerate(units)
        if unit.product.slug in credits.classes and prices[index].amount
    ]
    if not eligible:
        raise CodeUnavailable("Those credits are not for anything in this cart.")
    return set(sorted(eligible, key=lambda index: -prices[index].amount)[: credits.number])


def _check_total(total: int, currency: str, needs_a_payment: bool) -> None:
    if needs_a_payment and not total:
        raise CodeUnavailable(
            "That code covers the whole regional price, which leaves no payment to check the "
            "country by. Add something to the cart, or choose standard prices."
        )
    if total > LARGEST_AMOUNT:
        raise Invalid(f"{show(total, currency)} is more than one payment can be.")


def _after_discount(subtotal: int, currency: str, discount: Discount | None) -> int:
    if discount is None:
        return subtotal
    if discount.percent is not None:
        exact = Fraction(subtotal * discount.percent, 100)
        return subtotal - round_half_up(exact, smallest_amount(currency))
    if discount.currency != currency:
        raise CodeUnavailable(f"That code works only on prices in {discount.currency}.")
    return max(0, subtotal - (discount.amount or 0))
