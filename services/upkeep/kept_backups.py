"""The nightly backups in a store: making one, proving it, and pruning the old ones.

They share one copy of each file. A backup counts as proved once its list of files is beside it.
"""

import json
import re
import secrets
import shutil
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path

import sqlalchemy as sa

from gateways import clock
from models.database import db, on_sqlite
from services import disk
from services.context import settings
from services.storage import stores
from services.storage.folder import Folder
from services.storage.storage import FILES
from services.storage.stores import Store
from services.upkeep import archives

BACKUPS = "backups"
KEPT_FILES = f"{BACKUPS}/{FILES}"
_SCRATCH = f"{BACKUPS}/unfinished"
_OURS = re.compile(r"nightly-\d{8}T\d{6}Z-[0-9a-f]{12}\.zip")
_PROOF = ".json"
# In a backup's list, in place of the size of a file that it needs from a bucket that was down.
_IN_THE_BUCKET = -1


def names_in(store: Store) -> list[str]:
    """The names of the proved backups, oldest first."""
    found = store.sizes(BACKUPS)
    return sorted(name for name in found if _OURS.fullmatch(name) and name + _PROOF in found)


def fetch(store: Store, name: str, into: Path) -> Path:
    with store.open(f"{BACKUPS}/{name}") as content, (into / name).open("wb") as copy:
        shutil.copyfileobj(content, copy)
    return into / name


def make(store: Store) -> str:
    """Only one process may call it at a time."""
    name = f"nightly-{clock.now():%Y%m%dT%H%M%SZ}-{secrets.token_hex(6)}.zip"
    folder = stores.folder()
    folder.path(BACKUPS).mkdir(mode=0o700, exist_ok=True)
    folder.forget_unfinished(BACKUPS)
    # A killed run may have left it.
    shutil.rmtree(scratch := folder.path(_SCRATCH), ignore_errors=True)
    disk.require_room(_room_to_work())
    scratch.mkdir(mode=0o700)
    try:
        _store(store, name, scratch)
        listed = _prove(store, name, scratch)
        store.put(f"{BACKUPS}/{name}{_PROOF}", BytesIO(json.dumps(listed).encode()))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return name


def _room_to_work() -> int:
    """For the database's copy and its zip file. A dump is packed, and has no indexes."""
    if on_sqlite():
        pages = sa.text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return 2 * int(db.session.scalar(pages))
    return int(db.session.scalar(sa.text("SELECT pg_database_size(current_database())")))


def _store(store: Store, name: str, scratch: Path) -> None:
    draft = scratch / name
    draft.touch(0o600)
    with zipfile.ZipFile(draft, "w") as archive:
        archives.add_database(archive, scratch, partial(_keep_files, store))
        archives.add_key(archive, for_bucket=not isinstance(store, Folder))
    with draft.open("rb") as content:
        if isinstance(store, Folder):
            store.put(f"{BACKUPS}/{name}", content, mode=0o600)
        else:
            store.put(f"{BACKUPS}/{name}", content)
    draft.unlink()


def _keep_files(store: Store, names: set[str]) -> dict[str, int]:
    """Copies only what no earlier night has. A file that the shop has lost stops no backup."""
    kept = store.sizes(KEPT_FILES)
    if not isinstance(store, Folder):  # for those that were made while it could not be used
        names = names | _files_needed_in(stores.folder())
    elif settings().bucket:
        kept = dict.fromkeys(names, _IN_THE_BUCKET) | kept
    for source in _within_reach(store):
        for name, size in source.sizes(FILES).items():
            if name in names and kept.get(name, -1) < size:
                with suppress(FileNotFoundError):  # it has just been removed, or moved
                    _copy(source, store, name)
                    kept[name] = size
    return kept


def _within_reach(store: Store) -> list[Store]:
    """A shop that has a bucket backs up to its folder only while the bucket cannot be used."""
    return [store] if isinstance(store, Folder) else stores.readable()


def _copy(source: Store, store: Store, name: str) -> None:
    if isinstance(source, Folder) and not isinstance(store, Folder):  # it is not moved yet
        with source.open(f"{FILES}/{name}") as content:
            store.put(f"{KEPT_FILES}/{name}", content)
    else:
        store.copy(f"{FILES}/{name}", f"{KEPT_FILES}/{name}")


def _prove(store: Store, name: str, scratch: Path) -> dict[str, int]:
    """Check the backup as it is read back from the store, and return its list of files."""
    key = f"{BACKUPS}/{name}"
    try:
        stored = store.path(key) if isinstance(store, Folder) else fetch(store, name, scratch)
        _database, listed = archives.prove(stored, scratch)
        beside = {file: size for file, size in listed.items() if size != _IN_THE_BUCKET}
        archives.require_files(beside, store.sizes(KEPT_FILES))
    except Exception:
        store.delete(key)  # or each new try would leave another
        raise
    return listed


def prune(made_in: Store, just_proved: str) -> None:
    """Delete all but the newest few.

    Going by number, and not by age, means that neither a wrong clock nor a run of failures can
    delete the last ones. Backups in the data folder, from before the shop had a bucket, count too.
    But none replaces a better one, so the newest that are whole, and the bucket's newest, stay.
    """

    def newest(names: Iterable[str]) -> list[str]:
        in_turn = sorted(names, key=lambda name: (name == just_proved, name), reverse=True)
        return in_turn[: settings().backups_kept]

    every_store = _within_reach(made_in)
    proved = {name: listed for it in every_store for name, listed in _lists_in(it).items()}
    whole = (name for name, listed in proved.items() if _IN_THE_BUCKET not in listed.values())
    kept = {just_proved, *newest(proved), *newest(whole), *newest(names_in(made_in))}
    for store in every_store:
        for name in sorted(store.sizes(BACKUPS), reverse=True):  # a proof before its backup
            backup = name.removesuffix(_PROOF)
            is_old = backup in proved or backup < min(kept)  # the latter may have no proof
            if _OURS.fullmatch(backup) and is_old and backup not in kept:
                store.delete(f"{BACKUPS}/{name}")
        needed = _files_needed_in(store) | _files_needed_in(stores.folder())
        for name in store.sizes(KEPT_FILES).keys() - needed:
            store.delete(f"{KEPT_FILES}/{name}")


def _files_needed_in(store: Store) -> set[str]:
    return {file for listed in _lists_in(store).values() for file in listed}


def _lists_in(store: Store) -> dict[str, dict[str, int]]:
    """Each proved backup's list of files."""
    lists = {}
    for name in names_in(store):
        with store.open(f"{BACKUPS}/{name}{_PROOF}") as content:
            lists[name] = json.load(content)
    return lists
