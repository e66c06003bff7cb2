"""The pricing page, put together from pieces that were rendered before.

Each language has its own. The frame is the same for everyone, and lasts until a seat is taken. The
parts that differ by country last until a price changes. So two hundred countries cost no more
than one.
"""

import secrets
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

from flask import g
from flask_wtf.csrf import generate_csrf

from blueprints import languages
from blueprints.layout import shop
from blueprints.memo import kept
from blueprints.shop.shelves import Shelves
from gateways import clock

T = TypeVar("T")

_MOST_KINDS_OF_VISITOR = 600
# Random, so that no owner's text can have them.
_GAP, _TOKEN = secrets.token_hex(), secrets.token_hex()


class _Gaps(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return f"{_GAP}{name}{_GAP}"


def filled_in(
    render: Callable[[Mapping[str, str]], str],
    shown: Shelves,
    kind_of_visitor: Hashable,
    render_parts: Callable[[], Mapping[str, str]],
) -> str:
    # Its links differ if its URL names its language.
    frame = kept(
        f"frame for {languages.named()}",
        shown,
        lambda: _for_anyone(lambda: render(_Gaps())).split(_GAP),
    )
    priced = shop().season(clock.now()), shown.soon
    by_kind: dict[Hashable, Mapping[str, str]] = kept("parts", priced, dict)
    if (parts := by_kind.get(kind_of_visitor)) is None:
        if len(by_kind) >= _MOST_KINDS_OF_VISITOR:
            by_kind.clear()
        parts = by_kind[kind_of_visitor] = _for_anyone(render_parts)
    # Text and the names of parts take turns.
    page = "".join([parts[piece] if at % 2 else piece for at, piece in enumerate(frame)])
    return page.replace(_TOKEN, generate_csrf())


def _for_anyone(render: Callable[[], T]) -> T:
    g.csrf_token = _TOKEN  # where Flask-WTF keeps a request's token
    try:
        return render()
    finally:
        del g.csrf_token
