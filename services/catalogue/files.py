"""Products' files, kept in the data folder."""

import os
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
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
from services import disk, timeline
from services.catalogue import catalogue
from services.context import settings

LARGEST_MEGABYTES = 2000
_UNFINISHED, _ABANDONED_AFTER = ".part", timedelta(minutes=10)
_CHUNK = 1_000_000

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


def path_of(stored_as: str) -> Path:
    return settings().data_dir.resolve() / "files" / stored_as


def of_product(product: ProductRow) -> Sequence[ProductFile]:
    return _of([product.id])


def products_with_nothing_to_give() -> set[str]:
    """Digital ones with no file, link or key for some variant, and no app to give access."""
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
    """By product id, for what is paid for, and is neither refunded nor over."""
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
    require_content(content, "file")
    with stored(content) as stored_as, transaction():
        db.session.add(
            ProductFile(
                product_id=product.id,
                variant_id=variant_id,
                name=name,
                stored_as=stored_as,
                size=path_of(stored_as).stat().st_size,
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
    path_of(file.stored_as).unlink(missing_ok=True)


def plain_name(uploaded_as: str) -> str:
    return one_line(uploaded_as.replace("\\", "/").rpartition("/")[2])[-150:] or "file"


def require_content(content: IO[bytes], field: str) -> None:
    if not content.read(1):
        raise invalid(field, "That file is empty.")
    content.seek(0)


@contextmanager
def stored(content: IO[bytes], name: str = "") -> Iterator[str]:
    """The block records the name that it is given. If anything fails, the file goes again."""
    path = path_of(name or secrets.token_hex(16))
    draft = path.with_suffix(_UNFINISHED)
    path.parent.mkdir(exist_ok=True)
    try:
        with draft.open("xb") as file:
            while chunk := content.read(_CHUNK):
                disk.require_room(len(chunk))
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())  # before a row says that it exists
        draft.rename(path)
        yield path.name
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if not getattr(error, "connection_invalidated", False):  # that commit may have arrived
            path.unlink(missing_ok=True)
        raise


def forget_unfinished() -> None:
    """What a process was storing when it was killed."""
    for draft in path_of("").glob(f"*{_UNFINISHED}"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER.total_seconds():
                draft.unlink()


def all_stored() -> list[Path]:
    return [path for path in path_of("").glob("*") if path.suffix != _UNFINISHED]


def _of(product_ids: list[int]) -> Sequence[ProductFile]:
    return db.session.scalars(_OF_PRODUCTS, {"ids": product_ids}).all() if product_ids else []
