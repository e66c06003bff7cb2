"""What a buyer must agree to before they pay: the owner's pages, and immediate delivery."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from rules.catalogue import Catalogue
from rules.language import gettext, language
from rules.products import Kind
from rules.storefront import DownloadConsent, Page

DOWNLOAD = "_download"  # the subject of consent to a download, which no page's slug can equal
_EU = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK"
_PARTS_WITH_OWN_CODES = "AX GF GP MF MQ RE YT"
EU_AND_EEA = frozenset(f"{_EU} {_PARTS_WITH_OWN_CODES} IS LI NO".split())


@dataclass(frozen=True)
class Consent:
    """One text, in the words that a buyer is shown. Once it is given, an order keeps it."""

    subject: str  # a page's slug, or DOWNLOAD
    title: str  # for a download, this is the whole text
    digest: str
    language: str
    at: datetime | None = None
    by_app: bool = False  # the seller's app says that it was given there
    # A page's text is stored once for all orders, under its digest.
    body: Annotated[str, Field(exclude=True)] = field(default="", compare=False, repr=False)

    @property
    def is_of_a_page(self) -> bool:
        return self.subject != DOWNLOAD

    def given(self, at: datetime, *, by_app: bool = False) -> "Consent":
        return replace(self, at=at, by_app=by_app)


def subjects(
    shop: Catalogue, products: Iterable[str], countries: Iterable[str | None]
) -> list[str]:
    """What a buyer of these products must agree to.

    `countries` has every country that they may be in, by their IP address or by their card.
    """
    pages = [page.slug for page in shop.pages.values() if page.published and page.must_accept]
    is_asked = shop.download_consent is DownloadConsent.EVERYONE or (
        shop.download_consent is DownloadConsent.EU and not EU_AND_EEA.isdisjoint(countries)
    )
    return [*pages, DOWNLOAD] if is_asked and _has_a_download(shop, products) else pages


def wording(shop: Catalogue, subject: str) -> Consent:
    """The text to agree to, in the current language."""
    if subject == DOWNLOAD:
        sentence = gettext(
            "I ask for the digital content to be delivered at once, and I understand that I then "
            "lose my right of withdrawal from its purchase."
        )
        return Consent(DOWNLOAD, sentence, _digest(sentence), language())
    page, original = shop.pages[subject], (shop.original or shop).pages[subject]
    # The digest covers the original too, so editing that asks for consent again in every language.
    digest = _digest(page.title, page.body, original.title, original.body)
    return Consent(subject, page.title, digest, language_of(shop, page), body=page.body)


def language_of(shop: Catalogue, page: Page) -> str:
    """The current language if the page is translated into it, and otherwise the shop's own."""
    is_translated = f"pages.{page.slug}.body" in shop.translations.get(language(), {})
    return language() if is_translated else shop.language


def with_first_times(consents: Sequence[Consent], earlier: Sequence[Consent]) -> list[Consent]:
    """Agreeing to the same words again does not change when they were agreed to."""
    first = {(each.subject, each.digest): each for each in earlier}
    return [first.get((each.subject, each.digest), each) for each in consents]


def _has_a_download(shop: Catalogue, slugs: Iterable[str]) -> bool:
    return any(
        product.kind is Kind.DIGITAL or _has_a_download(shop, product.contains)
        for product in filter(None, map(shop.products.get, slugs))
    )


@lru_cache(maxsize=256)  # a page can be long
def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()
