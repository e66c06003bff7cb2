"""The language that text is being written in, and its translations.

Nobody passes a language around. A buyer's request or an email chooses one with `speaking`, and
every sentence, date and amount that is worded meanwhile follows it. With none chosen, as on the
dashboard, our words are English and the owner's are as they were written.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import cast

from babel import Locale
from babel.support import LazyProxy

FOLDER = Path(__file__).with_name("translations")
ENGLISH = "en"
# Made from the English, with every letter changed, so that text which escaped translation shows.
PSEUDO = "en-XA"
LANGUAGES = (ENGLISH, *sorted(path.stem for path in FOLDER.glob("*.po")))

_PLACEHOLDER_OR_TAG = re.compile(r"(%\(\w+\)[sd]|%%|<[^>]*>)")
_ACCENTED = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "áƀçðéƒĝĥíĵķļɱñóþǫŕšţúṽŵẋýžÁƁÇÐÉƑĜĤÍĴĶĻṀÑÓÞǪŔŠŢÚṼŴẊÝŽ",
)

_of_request: ContextVar[str | None] = ContextVar("language of the request", default=None)
# Kept apart from the request's, which can be corrected in the middle of a `speaking` block.
_of_blocks: ContextVar[tuple[str | None, ...]] = ContextVar("language of blocks", default=())


def spoken() -> str | None:
    """The chosen language, or None if none is chosen, as on the dashboard."""
    blocks = _of_blocks.get()
    return blocks[-1] if blocks else _of_request.get()


def speak(code: str | None) -> None:
    """Choose the language for the rest of a request. A `speaking` block overrides it."""
    _of_request.set(code)


@contextmanager
def speaking(code: str | None) -> Iterator[None]:
    before = _of_blocks.set((*_of_blocks.get(), code))
    try:
        yield
    finally:
        _of_blocks.reset(before)


def language() -> str:
    """The language that our own text is in now."""
    return spoken() or ENGLISH


@lru_cache(maxsize=256)
def known_language(text: str | None) -> str | None:
    """Our code for a language tag. pt_br, pt-PT and pt all give pt-BR, our only Portuguese."""
    tag = (text or "").strip().replace("_", "-").lower()
    exact = (code for code in (*LANGUAGES, PSEUDO) if code.lower() == tag)
    near = (code for code in LANGUAGES if code.partition("-")[0] == tag.partition("-")[0])
    return next(exact, None) or next(near, None)


@cache
def locale_of(code: str) -> Locale:
    # In the pseudo-language, Babel's months and countries must have no Latin letters either.
    return Locale.parse("ru" if code == PSEUDO else code, sep="-")


def own_name(code: str) -> str:
    """A language's name for itself, such as Deutsch."""
    if code == PSEUDO:
        return "Pseudo".translate(_ACCENTED)
    name = locale_of(code).display_name or code
    return name[0].upper() + name[1:]


def gettext(message: str, **values: object) -> str:
    return translations().gettext(message) % values


def pgettext(context: str, message: str, **values: object) -> str:
    """For a short text that could be read in two ways, such as "Book"."""
    return translations().pgettext(context, message) % values


def ngettext(singular: str, plural: str, num: int, **values: object) -> str:
    return translations().ngettext(singular, plural, num) % {"num": num, **values}


def lazy_gettext(message: str) -> str:
    """For a form's label or a constant, which is made before any language is chosen."""
    return cast(str, LazyProxy(gettext, message, enable_cache=False))


def translations() -> NullTranslations:
    return _translations_into(language())


@cache
def _translations_into(code: str) -> NullTranslations:
    """Compiled here, so that correcting a .po file takes only a restart."""
    if code == PSEUDO:
        return _Pseudo()
    if code == ENGLISH or code not in LANGUAGES:  # an order can outlast its language's file
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    with (FOLDER / f"{code}.po").open("rb") as source:
        write_mo(compiled := BytesIO(), read_po(source))
    return GNUTranslations(BytesIO(compiled.getvalue()))


class _Pseudo(NullTranslations):
    def gettext(self, message: str) -> str:
        parts = _PLACEHOLDER_OR_TAG.split(message)
        parts[::2] = [text.translate(_ACCENTED) for text in parts[::2]]
        return f"⟦{''.join(parts)}⟧"

    def pgettext(self, context: str, message: str) -> str:
        return self.gettext(message)

    def ngettext(self, singular: str, plural: str, n: int) -> str:
        return self.gettext(singular if n == 1 else plural)
