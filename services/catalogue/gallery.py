"""What a product shows before it is bought: its pictures, and its free sample."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from typing import IO

import sqlalchemy as sa

from models import ProductRow
from models.database import db
from rules.actors import Actor, staff_actor
from rules.arrangement import put_before
from rules.errors import BucketError, Invalid, NoRoom, NotFound, invalid
from rules.storefront import Picture, Sample
from rules.text import one_line
from services import timeline
from services.catalogue import catalogue, files, pictures
from services.storage import storage

MOST_PICTURES = 12
LONGEST_DESCRIPTION = 300
_UPGRADE = staff_actor("the upgrade")  # Activity lists what staff did


def require_room(product: ProductRow, for_more: int) -> None:
    if (has := len(product.pictures)) + for_more > MOST_PICTURES:
        problem = (
            f"A product can have {MOST_PICTURES} pictures, and that would make {has + for_more}."
        )
        raise invalid("pictures", problem)


def add_picture(
    product: ProductRow, content: IO[bytes], actor: Actor, description: str = ""
) -> None:
    with pictures.stored(content, "pictures") as picture, _changing(product) as row:
        require_room(row, 1)
        row.pictures = (*row.pictures, replace(picture, description=one_line(description)))
        timeline.note(actor, f"Added a picture to {row.name}")


def describe_picture(product: ProductRow, name: str, description: str, actor: Actor) -> None:
    with _changing(product) as row:
        described = replace(_picture(row, name), description=description)
        row.pictures = tuple(described if it.name == name else it for it in row.pictures)
        timeline.note(actor, f"Described a picture of {row.name}")


def move_picture(product: ProductRow, name: str, before: str, actor: Actor) -> None:
    with _changing(product) as row:
        row.pictures = tuple(put_before(row.pictures, _picture(row, name), _picture(row, before)))
        timeline.note(actor, f"Changed the order of the pictures of {row.name}")


def remove_picture(product: ProductRow, name: str, actor: Actor) -> None:
    with _changing(product) as row:
        removed = _picture(row, name)
        row.pictures = tuple(it for it in row.pictures if it != removed)
        timeline.note(actor, f"Removed a picture from {row.name}")
    pictures.discard(removed)


def set_sample(product: ProductRow, name: str, content: IO[bytes], actor: Actor) -> None:
    """It replaces any sample that the product has."""
    size = files.size_of(content, "sample")
    with storage.stored(content) as stored_as, _changing(product) as row:
        old, row.sample = row.sample, Sample(files.plain_name(name), stored_as, size)
        timeline.note(actor, f"Made {row.sample.name} the free sample of {row.name}")
    if old:
        storage.discard(old.stored_as)


def remove_sample(product: ProductRow, stored_as: str, actor: Actor) -> None:
    with _changing(product) as row:
        if not row.sample or row.sample.stored_as != stored_as:
            raise NotFound("That sample has already been removed or replaced.")
        row.sample = None
        timeline.note(actor, f"Removed the free sample of {row.name}")
    storage.discard(stored_as)


def convert_old_images() -> None:
    """Format 1 kept one image for a product, as it was uploaded, with any location in it."""
    waiting = sa.select(ProductRow, ProductRow.image).where(ProductRow.image.is_not(None))
    for product, name in db.session.execute(waiting).all():
        # Another worker may be ahead of this one. A file that is not here may yet be put back,
        # and a full disk or a failing bucket reaches the overview anyway.
        with suppress(NotFound, FileNotFoundError, NoRoom, BucketError):
            _convert(product, str(name))


def _convert(product: ProductRow, name: str) -> None:
    with storage.opened(name) as stored:
        content = BytesIO(stored.read())
    try:
        with (
            pictures.stored(content, "") as picture,
            _taking_image(product) as row,
        ):
            row.pictures = (picture, *row.pictures)
    except Invalid:
        with _taking_image(product) as row:
            timeline.note(
                _UPGRADE,
                f"Could not read the image of {row.name}, so it is no longer shown. Add it again "
                f"under the product's pictures. Its file is kept as files/{name}.",
            )
    else:
        storage.discard(name)


@contextmanager
def _taking_image(product: ProductRow) -> Iterator[ProductRow]:
    with _changing(product) as row:
        if row.image is None:
            raise NotFound("That image has been converted.")
        row.image = None
        yield row


@contextmanager
def _changing(product: ProductRow) -> Iterator[ProductRow]:
    """Yields its row, read under the shop's lock so that no other edit is overwritten."""
    slug = product.slug
    with catalogue.changing_the_shop():
        yield catalogue.product_row(slug)


def _picture(product: ProductRow, name: str) -> Picture:
    if found := next((each for each in product.pictures if each.name == name), None):
        return found
    raise NotFound("That picture has been removed.")
