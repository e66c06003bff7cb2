"""What each process keeps from one request to the next."""

from collections.abc import Callable
from typing import Any, TypeVar

from blueprints.layout import shop
from rules.language import spoken
from services.context import context

T = TypeVar("T")


def kept(name: str, made_from: object, make: Callable[[], T]) -> T:
    """It is made again once `made_from` or the catalogue has changed.

    Each language has its own.
    """
    name = f"{name} in {spoken()}"
    last: tuple[object, object, Any] | None = context().rendered.get(name)
    if last is None or last[0] is not shop() or last[1] != made_from:
        last = context().rendered[name] = shop(), made_from, make()
    found: T = last[2]
    return found
