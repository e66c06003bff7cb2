"""Products' files, and who may download them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import IO, Literal

import sqlalchemy as sa

from gateways import clock
from models import Order, ProductFile, ProductRow, VariantRow
from models.database import db, transaction
from rules.actors import Actor
from rules.errors import NotFound, invalid
from rules.language import gettext
from rules.products import Kind, Product
from rules.text import one_line
from services import timeline
from services.catalogue import catalogue
from services.context import settings
from services.storage import storage

LARGEST_MEGABYTES = 2000

_IS_A_WAY_TO_BUY = sa.and_(VariantRow.on_sale, ~VariantRow.is_add_on)
_HAS_A_FILE = sa.exists().where(
    ProductFile.product_id == VariantRow.product_id,
    sa.func.coalesce(ProductFile.variant_id, VariantRow.id) == VariantRow.id,
)
_OF_PRODUCTS = (
    sa.select(ProductFile)
    .where(ProductFile.product_id.in_(sa.bindparam("ids")))
    .order_by(ProductFile.id)
)


def of_product(product: ProductRow) -> Sequence[ProductFile]:
    return _of([product.id])


def products_with_nothing_to_give() -> set[str]:
    """Digital products with no file, link or key for some variant, and no app to give access."""
    bare = sa.select(ProductRow.slug).where(
        ProductRow.kind == Kind.DIGITAL,
        ProductRow.access_link == "",
        ProductRow.delivered_elsewhere == sa.false(),
        ProductRow.variants.any(sa.and_(_IS_A_WAY_TO_BUY, ~_HAS_A_FILE)),
        ~ProductRow.variants.any(VariantRow.activations.is_not(None)),
    )
    return set() if settings().app_webhook_url else set(db.session.scalars(bare))


def delivery_of(product: Product) -> Literal["files", "link", "elsewhere"]:
    if product.delivered_elsewhere:
        return "elsewhere"
    if of_product(catalogue.product_row(product.slug)):
        return "files"
    if product.access_link:
        return "link"
    return "elsewhere" if settings().app_webhook_url else "files"


def for_order(order: Order) -> dict[int, list[ProductFile]]:
    """The files that the order gives now, by product id."""
    found, valid = defaultdict(list), order.usable_lines(clock.now())
    for file in _of([line.product_id for line in valid]):
        if file.variant_id in (None, *(line.variant_id for line in valid)):
            found[file.product_id].append(file)
    return found


def download(order: Order, file_id: int) -> ProductFile:
    for files in for_order(order).values():
        for file in files:
            if file.id == file_id:
                return file
    raise NotFound(
        gettext("This order does not give that file. It may have been refunded, or have ended.")
    )


def add(
    product: ProductRow, name: str, content: IO[bytes], actor: Actor, variant_id: int | None = None
) -> None:
    name = plain_name(name)
    beside = (it for it in of_product(product) if variant_id in (None, it.variant_id or variant_id))
    if any(file.name == name for file in beside):
        raise invalid(
            "file", f"There is already a file called {name}. To replace it, remove it first."
        )
    size = size_of(content, "file")
    with storage.stored(content) as stored_as, transaction():
        db.session.add(
            ProductFile(
                product_id=product.id,
                variant_id=variant_id,
                name=name,
                stored_as=stored_as,
                size=size,
            )
        )
        timeline.note(actor, f"Added {name} to {product.name}")


def remove(product: ProductRow, file_id: int, actor: Actor) -> None:
    with transaction():
        file = db.session.get(ProductFile, file_id)
        if file is None or file.product_id != product.id:
            raise NotFound("That file has been removed.")
        db.session.delete(file)
        timeline.note(actor, f"Removed {file.name} from {product.name}")
    storage.discard(file.stored_as)


def plain_name(uploaded_as: str) -> str:
    return one_line(uploaded_as.replace("\\", "/").rpartition("/")[2])[-150:] or "file"


def size_of(content: IO[bytes], field: str) -> int:
    if not (size := content.seek(0, os.SEEK_END)):
        raise invalid(field, "That file is empty.")
    content.seek(0)
    return size


def _of(product_ids: list[int]) -> Sequence[ProductFile]:
    return db.session.scalars(_OF_PRODUCTS, {"ids": product_ids}).all() if product_ids else []
