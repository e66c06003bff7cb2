"""The brand's and the products' pictures. Each is stored in two sizes."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, TYPE_CHECKING

from rules.catalogue import Catalogue
from rules.errors import invalid
from rules.storefront import Picture
from services.storage import storage

if TYPE_CHECKING:
    from gateways.pictures import Copy

LARGEST_MEGABYTES = 25
LARGE, SMALL = 1600, 640  # the longer side, in pixels


def names_of(picture: Picture) -> tuple[str, str]:
    """The names of its larger and its smaller file."""
    return picture.name, f"small-{picture.name}"


def path_to(picture: Picture, *, small: bool = False) -> str:
    """Its URL's path."""
    large_name, small_name = names_of(picture)
    return f"/pictures/{small_name if small else large_name}"


def all_of(shop: Catalogue) -> list[Picture]:
    of_products = (each for product in shop.products.values() for each in product.pictures)
    return [*filter(None, (shop.brand.logo, shop.brand.icon, shop.brand.picture)), *of_products]


def copies(content: IO[bytes], field: str) -> list["Copy"]:
    """The larger and the smaller copy. A problem is reported under `field`."""
    from gateways import pictures

    if content.seek(0, os.SEEK_END) > LARGEST_MEGABYTES * 1_000_000:
        raise invalid(field, f"That picture is over {LARGEST_MEGABYTES} MB. Save a smaller copy.")
    content.seek(0)
    try:
        return pictures.copies(content, LARGE, SMALL)
    except pictures.NotAPicture as error:
        raise invalid(field, str(error)) from None


@contextmanager
def stored(content: IO[bytes], field: str) -> Iterator[Picture]:
    """Store the picture, for the block to record. If the block fails, its files are deleted."""
    large, small = copies(content, field)
    picture = Picture(secrets.token_hex(16) + large.suffix, large.width, large.height)
    name, small_name = names_of(picture)
    with (
        storage.stored(BytesIO(large.content), name),
        storage.stored(BytesIO(small.content), small_name),
    ):
        yield picture


def discard(picture: Picture | None) -> None:
    """Call it once the transaction that took it away has committed."""
    if picture:
        storage.discard(*names_of(picture))
