"""Which stored files the shop uses: downloads, pictures and samples."""

from pathlib import Path

import sqlalchemy as sa

from models import ProductFile, ProductRow
from models.database import db, rows_changed
from rules.actors import Actor
from services.catalogue import catalogue, files, pictures


def orphans() -> list[Path]:
    """They are never deleted unasked, since the database may be the wrong one, or an old copy."""
    found, used = files.all_stored(), _in_use()  # in that order, as a file is stored before its row
    return sorted(path for path in found if path.name not in used)


def missing() -> list[str]:
    """Whose files are not in the data folder: the names of products, or of the brand."""
    return sorted({whose for name, whose in _in_use().items() if not files.path_of(name).exists()})


def delete_product(slug: str, actor: Actor) -> None:
    """With all of its files."""
    with catalogue.changing_the_shop():
        product = catalogue.product_row(slug)
        names = _names_in(product) + [file.stored_as for file in files.of_product(product)]
        rows_changed(sa.delete(ProductFile).filter_by(product_id=product.id))
        catalogue.delete(product, actor)
    for name in names:
        files.path_of(name).unlink(missing_ok=True)


def _in_use() -> dict[str, str]:
    """Each file's name, and whose it is."""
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
