"""Back a running shop up into one file, and bring any backup into an empty shop."""

import logging
import shutil
import tempfile
import time
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import sqlalchemy as sa

from gateways import pg_tools
from models import (
    Counter,
    Customer,
    Installation,
    LastSeen,
    Order,
    ProductRow,
    Shop,
    StaffMember,
    migrate,
)
from models.base import Base
from models.database import db, on_sqlite, transaction
from rules.errors import Invalid
from services.context import settings
from services.storage import storage, stores
from services.storage.folder import Folder
from services.storage.storage import FILES
from services.upkeep import archives, kept_backups

# A database holds a shop if any of these has a row. Just starting the server fills others.
_MAKE_A_SHOP = (Shop, StaffMember, ProductRow, Order, Customer)
_NOT_COPIED = (Counter.__tablename__, Installation.__tablename__, LastSeen.__tablename__)
_CHUNK = 2000

log = logging.getLogger(__name__)


def back_up(file: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if file.exists() and not zipfile.is_zipfile(file):
        raise Invalid(f"{file} exists and is not a backup, so it is left alone.")
    with tempfile.TemporaryDirectory(dir=file.resolve().parent) as name:
        scratch = Path(name)
        draft = scratch / "draft"
        draft.touch(0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            archives.add_database(archive, scratch, lambda names: _add_files(archive, names))
            archives.add_key(archive)
            inside = _files_in(archive)
        archives.require_files(archives.prove(draft, scratch)[1], inside)
        draft.replace(file)


def _add_files(archive: zipfile.ZipFile, names: set[str]) -> dict[str, int]:
    """Add the named files, and any others that are in the data folder."""
    for name in sorted((names | stores.folder().sizes(FILES).keys()) - _files_in(archive).keys()):
        entry = zipfile.ZipInfo(f"{FILES}/{name}", time.localtime()[:6])
        with (
            suppress(FileNotFoundError),
            storage.opened(name) as content,
            archive.open(entry, "w", force_zip64=True) as copy,
        ):
            shutil.copyfileobj(content, copy)
    return _files_in(archive)


def _files_in(archive: zipfile.ZipFile) -> dict[str, int]:
    return {
        Path(entry.filename).name: entry.file_size
        for entry in archive.infolist()
        if entry.filename == f"{FILES}/{Path(entry.filename).name}"
    }


def restore_from_bucket(name: str | None) -> str:
    """The newest, if none is named. Gives the name of the one that it restored."""
    _require_empty()
    bucket = stores.required_bucket()
    if not (names := kept_backups.names_in(bucket)):
        raise Invalid(f"There is no backup in {bucket}.")
    if (name := name or names[-1]) not in names:
        raise Invalid(f"The bucket has no backup called {name}. `holdfirst backups` lists them.")
    with tempfile.TemporaryDirectory(dir=settings().data_dir) as scratch:
        restore(kept_backups.fetch(bucket, name, Path(scratch)))
    return name


def restore(file: Path) -> None:
    """A backup of SQLite goes into either database, which is how a shop moves to PostgreSQL.

    It never writes to the bucket, which may be a running shop's.
    """
    _require_empty()
    with tempfile.TemporaryDirectory(dir=settings().data_dir) as scratch:
        try:
            database, listed = archives.prove(file, Path(scratch))
        except archives.Damaged as error:
            raise Invalid(f"{file.name} cannot be restored. {error}") from None
        if database.name == archives.POSTGRESQL and on_sqlite():
            raise Invalid(
                "This is a backup of PostgreSQL. Set HOLDFIRST_DATABASE_URL to an empty "
                "PostgreSQL database."
            )
        # The rows come last: until then it is an empty shop, and this can be run again.
        _unpack_files_and_key(file)
        _bring_files({Path(name).name for name in listed}, beside=Folder(file.parent))
        if database.name == archives.SQLITE:
            _copy_rows(database)
        else:
            _restore_dump(database)


def _require_empty() -> None:
    if any(db.session.scalar(sa.select(sa.exists().select_from(it))) for it in _MAKE_A_SHOP):
        raise Invalid("This database already has a shop in it. Restore into an empty one.")


def _unpack_files_and_key(file: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        for name in _files_in(archive):
            with archive.open(f"{FILES}/{name}") as content:
                stores.folder().put(f"{FILES}/{name}", content)
        if key := archives.key_in(archive):
            stores.folder().put(archives.KEY, BytesIO(key), mode=0o600)
        elif archives.SEALED_KEY in archive.namelist():
            log.warning(
                "The backup's secret key opens only with the secret that HOLDFIRST_BUCKET_URL had "
                "when it was made. All else is restored. Give the Stripe key and the mail account "
                "again under Set-up."
            )


def _bring_files(names: set[str], beside: Folder) -> None:
    """A nightly backup's files are beside it, or with the bucket's backups."""
    if not (wanted := names - stores.folder().sizes(FILES).keys()):
        return
    places: list[tuple[stores.Store, str]] = [(beside, FILES)]
    if bucket := stores.bucket():
        wanted -= bucket.sizes(FILES).keys()
        places.append((bucket, kept_backups.KEPT_FILES))
    for store, folder in places:
        for name in wanted & store.sizes(folder).keys():
            with store.open(f"{folder}/{name}") as content:
                stores.folder().put(f"{FILES}/{name}", content)
            wanted.remove(name)


def _copy_rows(snapshot: Path) -> None:
    source = sa.create_engine(f"sqlite:///{snapshot}", isolation_level="AUTOCOMMIT")
    migrate.upgrade(source)
    with source.connect() as old, transaction():
        if not on_sqlite():  # a running worker waits, as it does for SQLite's one lock
            names = ", ".join(f'"{name}"' for name in Base.metadata.tables)
            db.session.execute(sa.text(f"LOCK {names} IN EXCLUSIVE MODE"))
        _require_empty()
        for table in reversed(Base.metadata.sorted_tables):
            db.session.execute(table.delete())
        for table in Base.metadata.sorted_tables:
            if table.name in _NOT_COPIED:
                continue
            in_order = table.select().order_by(*table.primary_key)  # an order names an earlier one
            for rows in old.execute(in_order).mappings().partitions(_CHUNK):
                db.session.execute(table.insert(), [dict(row) for row in rows])
            if "id" in table.c and not on_sqlite():
                sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                db.session.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))
    source.dispose()


def _restore_dump(dump: Path) -> None:
    with transaction():  # the empty tables, which may be of a later version than the dump's
        _require_empty()
        Base.metadata.drop_all(db.session.connection())
        db.session.execute(sa.text("DROP TABLE alembic_version"))
    pg_tools.restore(db.engine.url, dump)
    migrate.upgrade()
