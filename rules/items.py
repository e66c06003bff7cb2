"""What a cart asks for, one copy or seat at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest

from rules import questions
from rules.catalogue import Catalogue
from rules.errors import Invalid, NotFound
from rules.language import gettext
from rules.products import DEFAULT_VARIANT, LineTerms, Product, Variant

MOST_ITEMS = 20
MOST_SEATS_FOR_VISITORS = 10
MOST_SEATS = 500


@dataclass(frozen=True)
class Item:
    """One copy of a product, or seats on a date."""

    product: str | None = None
    date: str | None = None
    seats: int = 1
    # One for each seat. For a gift card, they hold the recipient's name and details.
    names: tuple[str, ...] = ()
    answers: tuple[Mapping[str, str], ...] = ()
    variant: str = DEFAULT_VARIANT
    add_ons: tuple[str, ...] = ()  # only the optional ones, since required ones are always added


@dataclass(frozen=True, eq=False)
class Unit:
    """One copy, one seat, or one part or add-on of those. Each becomes a line."""

    product: Product
    variant: Variant
    date: str | None = None
    attendee: str | None = None
    answers: Mapping[str, str] = field(default_factory=dict)
    parent: "Unit | None" = None

    @property
    def main(self) -> "Unit":
        return self.parent or self

    @property
    def name(self) -> str:
        if self.variant.is_add_on:
            return self.variant.name
        return (
            f"{self.product.name} ({self.variant.name})" if self.variant.name else self.product.name
        )

    @property
    def is_part(self) -> bool:
        """Whether it is a part of a bundle or of a membership."""
        return self.parent is not None and not self.variant.is_add_on

    @property
    def terms(self) -> LineTerms:
        return self.product.terms_of(self.variant)

    @property
    def unaccepted(self) -> list[str]:
        return [each for each in self.terms.get("waivers", []) if not self.answers.get(each)]

    @property
    def unanswered(self) -> list[str]:
        return questions.unanswered(self.product.asked, self.answers) if self.date else []


def units_of(
    catalogue: Catalogue,
    items: Sequence[Item],
    classes: Mapping[str, str],
    now: datetime | None,
) -> list[Unit]:
    """`classes` has the product's slug for each date's ref.

    If `now` is None, a variant is sold even outside its sale dates.
    """
    if not 1 <= len(items) <= MOST_ITEMS:
        raise Invalid(gettext("An order has from 1 to %(most)d items.", most=MOST_ITEMS))
    if sum(item.seats for item in items if item.date) > MOST_SEATS:
        raise Invalid(f"An order has at most {MOST_SEATS} seats.")
    units: list[Unit] = []
    for item in items:
        product = catalogue.products.get(classes[item.date] if item.date else item.product or "")
        # Staff can issue a gift card in a shop that sells none.
        if product is None or not (product.on_sale or (product.kind.is_money and not now)):
            raise NotFound(gettext("%(name)s is not on sale.", name=item.product or item.date))
        add_ons = _add_ons(product, item)
        for unit in _main_units(product, _variant(catalogue, product, item, now), item):
            units += [unit, *(Unit(product, each, parent=unit) for each in add_ons)]
            parts = (catalogue.products[slug] for slug in product.contains)
            units += (Unit(part, part.default_variant, parent=unit) for part in parts)
    _require_no_needless_copy(units)
    membership = next((unit for unit in units if unit.product.interval), None)
    if membership and len(items) > 1:
        raise Invalid(
            gettext(
                "%(name)s is a membership, so it must be bought on its own. Remove it, or remove "
                "the rest.",
                name=membership.product.name,
            )
        )
    return units


def _variant(catalogue: Catalogue, product: Product, item: Item, now: datetime | None) -> Variant:
    variant = product.variant(item.variant)
    if variant is None or variant.is_add_on or not variant.on_sale:
        raise NotFound(
            gettext(
                "%(name)s has no variant %(variant)s on sale.",
                name=product.name,
                variant=item.variant,
            )
        )
    if now and variant.on_sale_from and now < variant.on_sale_from:
        when = catalogue.when(variant.on_sale_from)
        raise NotFound(gettext("%(name)s goes on sale on %(when)s.", name=variant.name, when=when))
    if not variant.is_on_sale(now):
        raise NotFound(gettext("%(name)s is no longer on sale.", name=variant.name))
    return variant


def _add_ons(product: Product, item: Item) -> list[Variant]:
    if unknown := set(item.add_ons) - {each.slug for each in product.add_ons}:
        raise NotFound(
            gettext(
                "%(name)s has no add-on %(add_on)s on sale.", name=product.name, add_on=min(unknown)
            )
        )
    return [each for each in product.add_ons if each.required or each.slug in item.add_ons]


def _main_units(product: Product, variant: Variant, item: Item) -> Iterator[Unit]:
    if not item.date and product.kind.has_dates:
        raise Invalid(gettext("%(name)s is a class: choose one of its dates.", name=product.name))
    is_named = (item.names or item.answers) and not product.kind.is_money
    if not item.date and (item.seats > 1 or is_named):
        raise Invalid(gettext("%(name)s has no seats or names.", name=product.name))
    if max(len(item.names), len(item.answers)) > item.seats:
        raise Invalid(f"{item.date or product.name} has more names than seats.")
    for _, name, answers in zip_longest(range(item.seats), item.names, item.answers):
        yield Unit(product, variant, item.date, name or None, answers or {})


def _require_no_needless_copy(units: Sequence[Unit]) -> None:
    """Two bundles may share a part, since neither can be had without it."""
    copies = [each for each in units if each.product.one_is_enough and not each.variant.is_add_on]
    for unit in (each for each in copies if each.parent is None):
        for other in (each for each in copies if each.product is unit.product and each is not unit):
            if other.parent:
                raise Invalid(
                    gettext(
                        "%(name)s is part of %(bundle)s, so take it out.",
                        name=unit.product.name,
                        bundle=other.parent.product.name,
                    )
                )
            raise Invalid(
                gettext(
                    "%(name)s is in the order twice, and one copy is enough.",
                    name=unit.product.name,
                )
            )
