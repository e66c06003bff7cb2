"""Put products and their groups in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import sqlalchemy as sa

from models import ProductRow
from models.database import db
from rules.actors import Actor
from rules.arrangement import by_group, put_before
from rules.errors import Invalid
from rules.products import Product
from services import timeline
from services.catalogue import catalogue

_STALE = "The catalogue has changed since you opened the page, so nothing is moved. Look again."


def move_product(slug: str, before: str, actor: Actor) -> None:
    """Put a product before another in the same group."""
    with _arranging() as groups:
        products = {each.slug: each for each in chain(*groups.values())}
        moved, other = products.get(slug), products.get(before)
        if not (moved and other and moved.group == other.group):
            raise Invalid(_STALE)
        groups[moved.group] = put_before(groups[moved.group], moved, other)
        timeline.note(actor, f"Put {moved.name} before {other.name}")


def move_group(name: str, before: str, actor: Actor) -> None:
    with _arranging() as groups:
        if not {name, before} <= groups.keys():
            raise Invalid(_STALE)
        for each in put_before(list(groups), name, before):
            groups[each] = groups.pop(each)
        timeline.note(actor, "Changed the order of the groups of products")


@contextmanager
def _arranging() -> Iterator[dict[str, list[Product]]]:
    """Yields the products by group, and saves the order that the block leaves them in."""
    with catalogue.changing_the_shop() as (_, shop):
        yield (groups := by_group(shop.products.values()))
        rows = {row.slug: row for row in db.session.scalars(sa.select(ProductRow))}
        for position, product in enumerate(chain(*groups.values())):
            rows[product.slug].position = position
