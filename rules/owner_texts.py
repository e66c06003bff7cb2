"""The owner's own texts that can be translated, each known by its place in the catalogue file."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from rules.catalogue import Catalogue
    from rules.products import Product

T = TypeVar("T", bound=Any)
# Takes a place, such as "products.wheel.name", and the text that is there.
Reword = Callable[[str, str], str]
# A question, a choice or a waiver is known by its own words, as answers are. So it is translated
# only where it is shown, and rewording it drops its translation.
QUESTIONS = "questions."


def texts_of(shop: "Catalogue") -> dict[str, str]:
    """Every translatable text that is not empty, by its place."""
    found: dict[str, str] = {}
    _reworded(shop, found.setdefault)
    for product in shop.products.values():
        asked = (text for each in product.asked for text in (each.text, *each.choices))
        found |= {QUESTIONS + text: text for text in (*asked, *product.waivers)}
    return found


def is_name(place: str) -> bool:
    """Whether the text at that place is one short line. The others are Markdown."""
    long_ones = (".introduction", ".description", ".what_to_bring", ".body")
    return place.startswith(("groups.", QUESTIONS)) or not place.endswith(long_ones)


def translated(shop: "Catalogue", texts: Mapping[str, str]) -> "Catalogue":
    return replace(_reworded(shop, lambda place, text: texts.get(place) or text), original=shop)


def _reworded(shop: "Catalogue", reword: Reword) -> "Catalogue":
    return replace(
        shop,
        brand=_with(shop.brand, "shop", reword, "headline", "introduction"),
        products={slug: _product(each, reword) for slug, each in shop.products.items()},
        pages={
            slug: _with(page, f"pages.{slug}", reword, "title", "body")
            for slug, page in shop.pages.items()
        },
    )


def _product(product: "Product", reword: Reword) -> "Product":
    place = f"products.{product.slug}"
    product = _with(product, place, reword, "name", "description", "what_to_bring")
    default, *others = product.variants
    if default.name:
        default = replace(default, name=reword(f"{place}.variant_name", default.name))
    others = [
        _with(it, f"{place}.{'add_ons' if it.is_add_on else 'variants'}.{it.slug}", reword, "name")
        for it in others
    ]
    group = product.group and reword(f"groups.{product.group}", product.group)
    return replace(product, variants=(default, *others), group=group)


def _with(value: T, place: str, reword: Reword, *names: str) -> T:
    written = {name: text for name in names if (text := getattr(value, name))}
    found: T = replace(value, **{it: reword(f"{place}.{it}", written[it]) for it in written})
    return found
