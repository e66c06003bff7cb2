"""The order that the owner gives to products, their groups and their pictures."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rules.products import Product

T = TypeVar("T")


def by_group(products: Iterable[Product]) -> dict[str, list[Product]]:
    """Groups are in the order of their first products. Those in none are under ""."""
    groups: dict[str, list[Product]] = {}
    for product in products:
        groups.setdefault(product.group, []).append(product)
    return groups


def put_before(items: Sequence[T], moved: T, other: T) -> list[T]:
    """Move one item in front of another.

    Unlike "move up", this changes nothing more when a button is pressed twice.
    """
    found = list(items)
    if found.index(moved) > (place := found.index(other)):
        found.remove(moved)
        found.insert(place, moved)
    return found
