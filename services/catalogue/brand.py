"""Save the brand's texts and pictures together: all of them, or on any problem none."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

import sqlalchemy as sa

from models import Shop
from models.database import db
from rules.actors import Actor
from rules.catalogue_entries import entry_of_shop
from rules.storefront import Picture
from services.catalogue import catalogue, pictures

PICTURES = ("logo", "icon", "picture")


def document_with(texts: Mapping[str, Any]) -> dict[str, Any]:
    """A catalogue file that changes only these keys of [shop]."""
    return {"shop": entry_of_shop(catalogue.current()) | dict(texts)}


def save(
    texts: Mapping[str, Any],
    uploads: Mapping[str, IO[bytes] | None],
    picture_shows: str,
    actor: Actor,
) -> None:
    """Save the texts, and the pictures that `uploads` has under the names in PICTURES.

    None removes that picture, and a name that is left out keeps it.
    """
    replaced: list[Picture | None] = []
    with ExitStack() as stack:
        new: dict[str, Any] = {
            name: content and stack.enter_context(_stored(content, name))
            for name, content in uploads.items()
        }

        def record_pictures() -> None:
            shop = db.session.scalars(sa.select(Shop)).one()
            replaced.extend(getattr(shop.brand, name) for name in new)
            brand = replace(shop.brand, **new)
            described = brand.picture and replace(brand.picture, description=picture_shows)
            shop.brand = replace(brand, picture=described)

        catalogue.apply(document_with(texts), actor, "Saved the brand", then=record_pictures)
    for picture in replaced:
        pictures.discard(picture)


@contextmanager
def _stored(content: IO[bytes], name: str) -> Iterator[Picture]:
    from gateways import logos

    if fit := {"logo": logos.as_logo, "icon": logos.as_icon}.get(name):
        content = fit(pictures.copies(content, name)[0].content)
    with pictures.stored(content, name) as picture:
        yield picture
