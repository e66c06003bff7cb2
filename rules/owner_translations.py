"""The owner's translations as they are stored: each with a digest of the text that it is of.

So one whose original has been edited since can be pointed out, however that edit was made.
"""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

from rules.catalogue import Catalogue
from rules.owner_texts import texts_of

# By language and then by place: {"text": ..., "original": its digest}.
Stored = dict[str, dict[str, Any]]


def texts_in(stored: Stored, shop: Catalogue) -> dict[str, dict[str, str]]:
    """Without those whose original is gone, so that a new product cannot inherit them."""
    originals = texts_of(shop) if stored else {}
    return {
        code: {place: each["text"] for place, each in texts.items() if place in originals}
        for code, texts in stored.items()
    }


def to_store(shop: Catalogue, before: Stored) -> Stored:
    """One that is new or reworded is of the original as it now stands."""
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
    """The owner has said that these still fit their originals."""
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
