"""The owner's translations as they are stored, each with a digest of its original.

The digest shows that a translation is out of date, however its original was edited.
"""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

from rules.catalogue import Catalogue
from rules.owner_texts import texts_of

# By language and then by place: {"text": ..., "original": its digest}.
Stored = dict[str, dict[str, Any]]


def texts_in(stored: Stored, shop: Catalogue) -> dict[str, dict[str, str]]:
    """Leaves out those whose original is gone, so that a new product cannot inherit them."""
    originals = texts_of(shop) if stored else {}
    return {
        code: {place: each["text"] for place, each in texts.items() if place in originals}
        for code, texts in stored.items()
    }


def to_store(shop: Catalogue, before: Stored) -> Stored:
    """A new or reworded translation gets the digest of its current original."""
    originals = texts_of(shop)

    def entry(was: Mapping[str, str] | None, place: str, text: str) -> Mapping[str, str]:
        if was and was["text"] == text:
            return was
        return {"text": text, "original": _digest(originals[place])}

    return {
        code: {
            place: entry(before.get(code, {}).get(place), place, text)
            for place, text in texts.items()
            if place in originals
        }
        for code, texts in shop.translations.items()
    }


def confirmed(stored: Stored, shop: Catalogue, code: str, places: Collection[str]) -> Stored:
    """Mark these translations as up to date, since the owner says that they still fit."""
    others = {place: each for place, each in stored.get(code, {}).items() if place not in places}
    return to_store(shop, stored | {code: others})


def outdated(stored: Stored, shop: Catalogue, code: str) -> list[str]:
    """The places whose originals were edited after they were translated."""
    texts = stored.get(code, {})
    return [
        place
        for place, original in texts_of(shop).items()
        if place in texts and texts[place]["original"] != _digest(original)
    ]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
