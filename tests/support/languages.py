"""Offer other languages, and find the text that escaped the pseudo-language."""

import re

from bs4 import BeautifulSoup

from rules.language import LANGUAGES, PSEUDO

_READ_OUT = ("alt", "aria-label", "title", "placeholder", "data-label", "data-confirm")
# Addresses, links, codes, ids, currencies and time zones are the same in every language.
_NOT_WORDS = re.compile(r"\S+@\S+|https?://\S+|\b(?=[\w-]*\d)[\w-]+|\b[A-Z][A-Z0-9-]+\b")


def offer(world, *languages, **more):
    """With none named, every language and the pseudo-language."""
    [(name, currency, timezone)] = world.sql("SELECT name, currency, timezone FROM shop")
    shop = {"name": name, "currency": currency, "timezone": timezone}
    world.load({"shop": shop | {"languages": list(languages or (*LANGUAGES, PSEUDO))} | more})


def speaker(world, language=PSEUDO, country=None, **more):
    visitor = world.visitor(country, **more)
    visitor.get(f"/pricing?lang={language}")
    return visitor


def text_in(html):
    """All that is seen or read out, but for what is marked as being in a language of its own."""
    page = BeautifulSoup(str(html), "html.parser")
    for each in page.select("script, style, body [lang], [translate=no]"):
        each.extract()
    labels = (each.get(name, "") for each in page.find_all() for name in _READ_OUT)
    return "\n".join([page.get_text(" "), *filter(None, labels)])


def escaped(text, *typed):
    """The words in Latin letters, but for those in `typed`: what owners and buyers wrote."""
    known = set(re.findall(r"[^\W\d_]+", " ".join(map(str, typed))))
    words = re.findall(r"[^\W\d_]+", _NOT_WORDS.sub(" ", text))
    return sorted({word for word in words if re.search("[A-Za-z]{2}", word)} - known)
