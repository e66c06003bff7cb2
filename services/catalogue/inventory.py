"""Which stored files the shop uses: downloads, pictures and samples."""

import sqlalchemy as sa

from models import ProductFile, ProductRow
from models.database import db, rows_changed
from rules.actors import Actor
from services.catalogue import catalogue, files, pictures
from services.storage import storage, stores


def orphans() -> dict[str, dict[str, int]]:
    """The size of each stored file that nothing uses, by its store and its name.

    They are never deleted unasked, since the database may be the wrong one, or an old copy.
    """
    found = {f"{store}{storage.FILES}": store.sizes(storage.FILES) for store in stores.readable()}
    # Read after the listing, since a new file is stored before its row is written.
    used = in_use()
    return {
        place: {name: sizes[name] for name in sorted(unused)}
        for place, sizes in found.items()
        if (unused := sizes.keys() - used.keys())
    }


def missing() -> list[str]:
    """The names of the products (or "the brand") that use a file which is in neither store."""
    used = in_use()  # before the listing, for the same reason, so `orphans` cannot share one
    found = storage.sizes()
    return sorted({whose for name, whose in used.items() if name not in found})


def delete_product(slug: str, actor: Actor) -> None:
    """Delete a product, and all of its files."""
    with catalogue.changing_the_shop():
        product = catalogue.product_row(slug)
        names = _names_in(product) + [file.stored_as for file in files.of_product(product)]
        rows_changed(sa.delete(ProductFile).filter_by(product_id=product.id))
        catalogue.delete(product, actor)
    storage.discard(*names)


def in_use() -> dict[str, str]:
    """The name of each file in use, with the product (or "the brand") that uses it."""
    db.session.expire_all()
    catalogue.look_again()
    shown = pictures.all_of(shop) if (shop := catalogue.current_if_any()) else []
    used = {name: "the brand" for picture in shown for name in pictures.names_of(picture)}
    for product in db.session.scalars(sa.select(ProductRow)):
        used |= dict.fromkeys(_names_in(product), product.name)
    downloads = sa.select(ProductFile.stored_as, ProductRow.name).join_from(ProductFile, ProductRow)
    return used | dict(db.session.execute(downloads).all())


def _names_in(product: ProductRow) -> list[str]:
    others = product.image, product.sample.stored_as if product.sample else None
    shown = (name for picture in product.pictures for name in pictures.names_of(picture))
    return [*shown, *filter(None, others)]
