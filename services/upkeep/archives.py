"""A backup's zip file: writing it, and proving that it can be restored."""

import json
import sqlite3
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from gateways import pg_tools, sealing
from models import Installation
from models.database import copy_sqlite, db, on_sqlite
from rules.errors import Invalid
from services.catalogue import inventory
from services.context import settings

SQLITE, POSTGRESQL, KEY = "shop.sqlite3", "shop.pgdump", "secret-key"
SEALED_KEY, _SEALED_FOR = f"{KEY}.sealed", "backups"
# The size of each file that the database names. Backups of format 1 have no such list.
_LIST = "files.json"
_MOST_SNAPSHOTS = 3


class Damaged(Invalid):
    pass


def add_database(
    archive: zipfile.ZipFile, scratch: Path, keep: Callable[[set[str]], dict[str, int]]
) -> None:
    """Add a snapshot of the database. `keep` saves the named files, and returns their sizes.

    The files are saved before the snapshot is taken, so staff may remove one at any time after.
    """
    snapshot = scratch / (SQLITE if on_sqlite() else POSTGRESQL)
    for _ in range(_MOST_SNAPSHOTS):
        sizes = keep(names := set(inventory.in_use()))
        if on_sqlite():
            copy_sqlite(db.engine.url, snapshot)
        else:
            pg_tools.dump(db.engine.url, snapshot, but_rows_of=Installation.__tablename__)
        if names == set(inventory.in_use()):
            break
    else:
        raise Invalid("Files kept being added or removed while the backup was being made.")
    archive.write(snapshot, snapshot.name, zipfile.ZIP_DEFLATED)
    snapshot.unlink()
    archive.writestr(_LIST, json.dumps({name: sizes[name] for name in names & sizes.keys()}))


def add_key(archive: zipfile.ZipFile, *, for_bucket: bool = False) -> None:
    """It opens the saved accounts, and signs staff in.

    For the bucket it is sealed with the secret in the bucket's URL, which whoever restores from
    there has, and whoever merely comes by the file does not.
    """
    if not (key := settings().data_dir / KEY).exists():
        return
    if for_bucket and (url := settings().bucket):
        archive.writestr(SEALED_KEY, sealing.seal(key.read_text(), url.secret, _SEALED_FOR))
    else:
        archive.write(key, KEY)


def key_in(archive: zipfile.ZipFile) -> bytes | None:
    """None if it has none, or one that was sealed with another secret than this bucket's."""
    if KEY in archive.namelist():
        return archive.read(KEY)
    if SEALED_KEY in archive.namelist() and (url := settings().bucket):
        text = sealing.unseal(archive.read(SEALED_KEY).decode(), url.secret, _SEALED_FOR)
        return text.encode() if text else None
    return None


def prove(file: Path, scratch: Path) -> tuple[Path, dict[str, int]]:
    """Read the whole backup, and return its unpacked database and its list of files."""
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if archive.testzip() or not {SQLITE, POSTGRESQL} & set(names):
                raise zipfile.BadZipFile
            database = Path(archive.extract(SQLITE if SQLITE in names else POSTGRESQL, scratch))
            listed = json.loads(archive.read(_LIST)) if _LIST in names else {}
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise Damaged("It is not a whole backup of a shop.") from None
    if database.name == SQLITE and not _is_sound(database):
        raise Damaged("The database in it is damaged.")
    if database.name == POSTGRESQL and not pg_tools.can_read(database):
        raise Damaged("The database in it is damaged, or needs a later pg_restore.")
    return database, listed


def require_files(listed: dict[str, int], present: dict[str, int]) -> None:
    if not listed.items() <= present.items():
        raise Damaged("A file that it needs was not stored whole.")


def _is_sound(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("SELECT version_num FROM alembic_version")
            return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        return False
