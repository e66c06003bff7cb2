"""The owner's translations, in parts that each fill one form, and how far each has got."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from models import Shop
from models.database import db
from rules import owner_translations
from rules.actors import Actor
from rules.catalogue import Catalogue
from rules.language import own_name
from rules.owner_texts import texts_of
from services.catalogue import catalogue


@dataclass(frozen=True)
class Part:
    """The texts of one product, page or section, in one language. All are keyed by place."""

    key: str  # "shop", "groups", "questions", "products.wheel" or "pages.terms"
    title: str
    originals: dict[str, str]
    texts: dict[str, str]
    outdated: list[str]

    @property
    def missing(self) -> list[str]:
        return [place for place in self.originals if place not in self.texts]


def parts_by_language(shop: Catalogue) -> dict[str, list[Part]]:
    """For each language that is offered beside the shop's own."""
    if not (codes := shop.offered_languages[1:]):
        return {}
    stored = db.session.scalars(sa.select(Shop.translations)).one()
    originals: dict[str, dict[str, str]] = {key: {} for key in _titles(shop)}
    for place, text in texts_of(shop).items():
        originals[_part_of(place)][place] = text

    def parts_in(code: str) -> list[Part]:
        texts = shop.translations.get(code, {})
        outdated = set(owner_translations.outdated(stored, shop, code))
        return [
            Part(
                key,
                title,
                originals[key],
                {place: texts[place] for place in originals[key] if place in texts},
                [place for place in originals[key] if place in outdated],
            )
            for key, title in _titles(shop).items()
            if originals[key]
        ]

    return {code: parts_in(code) for code in codes}


def outdated(shop: Catalogue) -> list[tuple[str, Part]]:
    """Each part that has an outdated translation, with its language."""
    by_language = parts_by_language(shop) if any(shop.translations.values()) else {}
    return [(code, part) for code, parts in by_language.items() for part in parts if part.outdated]


def save(
    code: str, part: Part, texts: Mapping[str, str], still_right: Collection[str], actor: Actor
) -> None:
    """`still_right` has the places whose translations still fit their edited originals."""
    what = f"Saved the translation of {part.title} ({own_name(code)})"
    catalogue.apply({"translations": {code: texts}}, actor, what)
    if still_right:
        with catalogue.changing_the_shop() as (row, shop):
            stored = row.translations
            row.translations = owner_translations.confirmed(stored, shop, code, still_right)


def _titles(shop: Catalogue) -> dict[str, str]:
    return {
        "shop": "The introduction",
        "groups": "The groups",
        "questions": "The questions and waivers",
        **{f"pages.{slug}": page.title for slug, page in shop.pages.items()},
        **{f"products.{slug}": product.name for slug, product in shop.products.items()},
    }


def _part_of(place: str) -> str:
    table, slug, *_ = place.split(".")
    return table if table in ("shop", "groups", "questions") else f"{table}.{slug}"
