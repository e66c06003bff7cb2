"""A cache in each process, for what is slow to render or work out."""

from collections.abc import Callable
from typing import Any, TypeVar

from blueprints.layout import shop
from rules.language import spoken
from services.context import context

T = TypeVar("T")


def kept(name: str, made_from: object, make: Callable[[], T]) -> T:
    """The cached result of `make`, made again when `made_from` or the catalogue has changed.

    Each language has its own copy.
    """
    name = f"{name} in {spoken()}"
    last: tuple[object, object, Any] | None = context().rendered.get(name)
    if last is None or last[0] is not shop() or last[1] != made_from:
        last = context().rendered[name] = shop(), made_from, make()
    found: T = last[2]
    return found
