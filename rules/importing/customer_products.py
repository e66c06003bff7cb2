"""Which of the shop's products a file of customers means."""

import re
from collections import defaultdict
from typing import NamedTuple

from rules.catalogue import Catalogue
from rules.importing.layout import NO
from rules.importing.review import key_of
from rules.products import Kind, Product, Variant
from rules.text import folded
from rules.wording import spaced

NO_PRODUCT = "none"
_TAKES_CREDITS = (Kind.PACK, Kind.CLASS)
_IMPORTED = (Kind.DIGITAL, Kind.BUNDLE, Kind.GIFT_CARD, *_TAKES_CREDITS)
BY_BOOKINGS = "seats come in with the import of bookings"


class Choice(NamedTuple):
    product: Product
    variant: Variant

    @property
    def is_default(self) -> bool:
        return self.variant is self.product.default_variant

    @property
    def key(self) -> str:
        """The name by which staff's answers refer to it."""
        slug = self.product.slug
        is_enough = self.is_default and slug not in (NO, NO_PRODUCT)
        return slug if is_enough else f"{slug}/{self.variant.slug}"

    @property
    def name(self) -> str:
        return self.product.name + ("" if self.is_default else f" ({self.variant.label})")


def every_choice(shop: Catalogue) -> list[Choice]:
    return [Choice(it, variant) for it in shop.products.values() for variant in it.variants]


class Products:
    """The shop's products by name. It includes those off sale, since people may still own them."""

    def __init__(self, shop: Catalogue) -> None:
        self._shop = shop
        self._by_key: dict[str, list[Choice]] = defaultdict(list)
        self._by_name: dict[str, dict[str, Choice]] = defaultdict(dict)
        every = [each for each in every_choice(shop) if not each.variant.is_add_on]
        for each in every:
            self._by_key[key_of(each.key)].append(each)
            for name in (each.key, each.name, f"{each.product.name} {each.variant.label}"):
                self._by_name[_plain(name)][each.key] = each
        self.importable = {it.key: it for it in every if it.product.kind in _IMPORTED}
        self.for_credits = {
            it.key: it for it in every if it.is_default and it.product.kind in _TAKES_CREDITS
        }

    def only_match(self, text: str) -> str | None:
        keys = [each.key for each in self._matches(text)]
        return keys[0] if len(keys) == 1 and keys[0] in self.importable else None

    def only_pack(self) -> str | None:
        packs = [key for key, it in self.for_credits.items() if it.product.kind is Kind.PACK]
        return packs[0] if len(packs) == 1 else None

    def why_no_match(self, text: str) -> str:
        if len(found := self._matches(text)) != 1:
            return f"the shop has {'several products' if found else 'no product'} called “{text}”"
        product = found[0].product
        why = BY_BOOKINGS if product.kind.has_dates else "that cannot be imported"
        return f"{product.name} is a {spaced(product.kind)}, and {why}"

    def owned_parts(self, named: Choice) -> list[Choice]:
        """A bundle's digital parts.

        Its packs are imported separately, with the credits that are left.
        """
        return self._parts(named, Kind.DIGITAL)

    def packs_in(self, named: Choice) -> list[Choice]:
        return [named] if named.product.kind is Kind.PACK else self._parts(named, Kind.PACK)

    def credits_are_for(self, named: Choice | None) -> Choice | None:
        """None if the product that a row names does not say."""
        if named is None or named.product.kind in _TAKES_CREDITS:
            return named
        packs = self.packs_in(named)
        return packs[0] if len(packs) == 1 else None

    def _parts(self, named: Choice, kind: Kind) -> list[Choice]:
        every = (self._shop.products[slug] for slug in named.product.contains)
        return [Choice(part, part.default_variant) for part in every if part.kind is kind]

    def _matches(self, text: str) -> list[Choice]:
        return self._by_key.get(key_of(text)) or [*self._by_name.get(_plain(text), {}).values()]


def _plain(name: str) -> str:
    """It keeps the marks that tell C++ from C, and 1.0 from 10."""
    return re.sub(r"[\s_()–—-]+", " ", folded(name)).replace("’", "'").strip()
