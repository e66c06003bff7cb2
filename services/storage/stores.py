"""The shop's two stores, and its claim on the bucket.

A copy of the shop that is restored as a test may be given the real shop's bucket. So the bucket
holds a random mark that says which database may change it, and backups leave that mark out.
"""

import secrets
from io import BytesIO
from typing import TYPE_CHECKING, TypeAlias

import sqlalchemy as sa

from models import Installation
from models.database import db, in_transaction, transaction, upsert
from rules.errors import BucketError
from services.context import context, settings
from services.storage.folder import Folder

if TYPE_CHECKING:
    from gateways.bucket import Bucket

Store: TypeAlias = "Folder | Bucket"

_CLAIM = "claim"


def folder() -> Folder:
    return Folder(settings().data_dir)


def bucket() -> "Bucket | None":
    if (url := settings().bucket) is None:
        return None
    if in_transaction():
        raise RuntimeError("The bucket is never called inside a transaction.")
    if context().bucket is None:
        from gateways.bucket import Bucket  # a shop with none need not load the library

        context().bucket = Bucket(url)
    return context().bucket


def required_bucket() -> "Bucket":
    if found := bucket():
        return found
    raise BucketError("The shop has no bucket. Set HOLDFIRST_BUCKET_URL.")


def readable() -> list[Store]:
    """The folder comes first, so that a file on its way to the bucket is never missed."""
    return [folder(), *filter(None, [bucket()])]


def writable() -> Store:
    """The bucket, if there is one. The first shop to write to it claims it."""
    if (found := bucket()) is None:
        return folder()
    if not check_claim(found):
        claim()
        check_claim(found)
    return found


def check_claim(found: "Bucket") -> bool:
    """False if no shop has claimed it. Raises if this one must not write to it."""
    try:
        with found.open(_CLAIM, quick=True) as content:
            mark = content.read(100)
    except FileNotFoundError:
        return False
    if mark != installation().mark.encode():
        raise BucketError(
            "The bucket belongs to another shop, or to the one that this was restored from, so "
            "this one only reads it. If that shop is gone for good, run `holdfirst bucket claim`."
        )
    if found.is_public(_CLAIM):
        raise BucketError(
            "Anyone can read the bucket, so the shop puts nothing in it. Make it private."
        )
    return True


def claim() -> None:
    required_bucket().put(_CLAIM, BytesIO(installation().mark.encode()))


def installation() -> Installation:
    current = sa.select(Installation).execution_options(populate_existing=True)
    if found := db.session.scalar(current):
        return found
    with transaction(rereading=False):
        first = upsert(Installation).values(id=1, mark=secrets.token_hex(16), backup_failures=0)
        db.session.execute(first.on_conflict_do_nothing())
    return db.session.scalars(current).one()
