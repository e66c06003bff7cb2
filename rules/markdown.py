"""Owners' Markdown, as HTML that can hold no script, and as plain text."""

from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

# In plain text, what comes before the words that follow each of these.
_IN_A_TABLE = {"th_close": " | ", "td_close": " | ", "tr_close": "\n", "table_close": "\n\n"}
_SCHEMES = ("", "http", "https", "mailto", "tel")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return urlsplit(url.partition("/")[0]).scheme in _SCHEMES


# A line break stays one, as it is typed. Pictures would load from other sites, so they are links.
_PARSER = _Parser("js-default", {"breaks": True, "maxNesting": 20}).disable("image")


@lru_cache(maxsize=256)
def as_html(text: str, below: int = 1) -> Markup:
    """Its top headings get the level after `below`, whichever levels the owner used."""
    tokens, above = _PARSER.parse(text), list[str]()
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type.startswith("heading_"):
            token.tag = f"h{min(6, below + len(above))}"
        if token.type == "table_open":  # a wide one scrolls, by keyboard too
            token.attrs["tabindex"] = "0"
        if alignment := token.attrs.pop("style", None):  # the content policy refuses inline styles
            token.attrs["class"] = str(alignment).replace("text-align:", "align-")
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


@lru_cache(maxsize=256)
def as_text(text: str, *, with_urls: bool = False) -> str:
    """For a summary, a calendar or an email's plain part. Paragraphs stay apart."""
    parts, before = [], "\n\n"
    for token in _PARSER.parse(text):
        if token.type == "list_item_open":
            before = f"\n{token.info}. " if token.info else "\n• "
        elif token.type in _IN_A_TABLE:
            before = _IN_A_TABLE[token.type]
        elif token.children is not None or token.content:
            words = "".join(_words_of(token, with_urls)) if token.children else token.content
            parts += [before, words.strip()]
            before = "\n\n"
    return "".join(parts).strip()


@lru_cache(maxsize=256)
def summary(text: str) -> str:
    """Its first paragraph, on one line."""
    tokens = _PARSER.parse(text)
    paragraphs = (tokens[at + 1] for at, it in enumerate(tokens) if it.type == "paragraph_open")
    first = next(paragraphs, None)
    return " ".join(("".join(_words_of(first, False)) if first else as_text(text)).split())


def _words_of(inline: Token, with_urls: bool) -> Iterator[str]:
    url = ""
    for token in inline.children or ():
        if token.type == "link_open" and token.markup != "autolink":
            url = str(token.attrs["href"])
        elif token.type == "link_close" and url and with_urls:
            yield f" ({url})"
            url = ""
        yield "\n" if token.type.endswith("break") else token.content
