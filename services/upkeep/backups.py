"""Back a running shop up into one file, and bring it back into an empty one."""

import shutil
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from gateways import pg_tools
from models import Counter, LastSeen, migrate
from models.base import Base
from models.database import copy_sqlite, db, on_sqlite, transaction
from rules.errors import Invalid
from services.context import settings

_SQLITE, _POSTGRESQL, _KEY, _FILES = "shop.sqlite3", "shop.pgdump", "secret-key", "files"
# Merely running a shop fills these, so they do not make it one.
_PASSING = (Counter.__tablename__, LastSeen.__tablename__)
_CHUNK = 2000


def back_up(file: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    folder = settings().data_dir
    if file.exists() and not zipfile.is_zipfile(file):
        raise Invalid(f"{file} exists and is not a backup, so it is left alone.")
    with tempfile.TemporaryDirectory(dir=file.resolve().parent) as scratch:
        draft = Path(scratch) / "draft"
        draft.touch(0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            # The database first: a file is stored before the row that names it.
            snapshot = _snapshot(Path(scratch))
            archive.write(snapshot, snapshot.name, zipfile.ZIP_DEFLATED)
            for path in (folder / _KEY, *(folder / _FILES).glob("*")):
                with suppress(FileNotFoundError):
                    archive.write(path, path.relative_to(folder))
        draft.replace(file)


def restore(file: Path) -> None:
    """A backup of SQLite goes into either database, which is how a shop moves to PostgreSQL."""
    if any(db.session.scalar(sa.select(sa.exists().select_from(table))) for table in _tables()):
        raise Invalid("This database already has a shop in it. Restore into an empty one.")
    folder = settings().data_dir
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = _unpacked(file, Path(name))
        if (scratch / _FILES).exists():
            shutil.copytree(scratch / _FILES, folder / _FILES, dirs_exist_ok=True)
        if (scratch / _SQLITE).exists():
            _copy_rows(scratch / _SQLITE)
        else:
            _restore_dump(scratch / _POSTGRESQL)
        if (scratch / _KEY).exists():
            (scratch / _KEY).chmod(0o600)
            (scratch / _KEY).replace(folder / _KEY)


def _snapshot(scratch: Path) -> Path:
    if not on_sqlite():
        pg_tools.dump(db.engine.url, scratch / _POSTGRESQL)
        return scratch / _POSTGRESQL
    copy_sqlite(db.engine.url, scratch / _SQLITE)
    return scratch / _SQLITE


def _unpacked(file: Path, scratch: Path) -> Path:
    try:
        with zipfile.ZipFile(file) as archive:
            if not {_SQLITE, _POSTGRESQL} & set(archive.namelist()):
                raise zipfile.BadZipFile
            if _POSTGRESQL in archive.namelist() and on_sqlite():
                raise Invalid(
                    "This is a backup of PostgreSQL. Set HOLDFIRST_DATABASE_URL to an empty one."
                )
            archive.extractall(scratch)
    except (zipfile.BadZipFile, zlib.error):
        raise Invalid(f"{file} is not a whole backup of a shop.") from None
    return scratch


def _copy_rows(snapshot: Path) -> None:
    source = sa.create_engine(f"sqlite:///{snapshot}", isolation_level="AUTOCOMMIT")
    migrate.upgrade(source)
    with source.connect() as old, transaction():
        for table in _tables():
            in_order = table.select().order_by(*table.primary_key)  # an order names an earlier one
            for rows in old.execute(in_order).mappings().partitions(_CHUNK):
                db.session.execute(table.insert(), [dict(row) for row in rows])
            if "id" in table.c and not on_sqlite():
                sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                db.session.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))
    source.dispose()


def _restore_dump(dump: Path) -> None:
    with transaction():  # the empty tables, which may be of a later version than the dump's
        Base.metadata.drop_all(db.session.connection())
        db.session.execute(sa.text("DROP TABLE alembic_version"))
    pg_tools.restore(db.engine.url, dump)
    migrate.upgrade()


def _tables() -> list[sa.Table]:
    return [table for table in Base.metadata.sorted_tables if table.name not in _PASSING]
