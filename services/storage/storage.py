"""Downloads, samples and pictures, wherever they are. Each has a random name, and never changes."""

import hashlib
import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from rules.errors import BucketError, NoRoom
from services.storage import stores

FILES, _CACHE = "files", "cache"
LINK_LASTS = timedelta(minutes=5)
_CACHED_FOR = timedelta(days=30)

log = logging.getLogger(__name__)


def path_of(name: str) -> Path:
    """Its path in the data folder. It may be in the bucket instead."""
    return stores.folder().path(f"{FILES}/{name}")


def sizes() -> dict[str, int]:
    return {name: size for store in stores.readable() for name, size in store.sizes(FILES).items()}


@contextmanager
def stored(content: IO[bytes], name: str = "") -> Iterator[str]:
    """Store a file, for the block to record its name. If the block fails, the file is deleted."""
    name = name or secrets.token_hex(16)
    stores.writable().put(f"{FILES}/{name}", content)
    try:
        yield name
    except BaseException as error:
        if not getattr(error, "connection_invalidated", False):  # its commit may have succeeded
            discard(name)
        raise


def discard(*names: str) -> None:
    """Delete files, once the transaction that stopped using them has committed."""
    for name in names:
        stores.folder().delete(f"{FILES}/{name}")
        stores.folder().delete(f"{_CACHE}/{name}")
    if names and stores.bucket():
        try:
            bucket = stores.writable()
            for name in names:
                bucket.delete(f"{FILES}/{name}")
        except BucketError as error:
            log.warning("A file that is no longer used stays in the bucket. %s", error)


@contextmanager
def opened(name: str) -> Iterator[IO[bytes]]:
    """Raises FileNotFoundError if it is in neither store."""
    with ExitStack() as stack:
        try:
            content = stack.enter_context(stores.folder().open(f"{FILES}/{name}"))
        except FileNotFoundError:
            if (bucket := stores.bucket()) is None:
                raise
            content = stack.enter_context(bucket.open(f"{FILES}/{name}"))
        yield content


def link_to(name: str, save_as: str) -> str | None:
    """None unless it is in the bucket. Asking first spares a buyer a link that leads nowhere."""
    bucket, key = stores.bucket(), f"{FILES}/{name}"
    if bucket is None or bucket.size(key) is None:
        return None
    return bucket.link(key, save_as, LINK_LASTS)


def local_picture(name: str) -> Path | None:
    places = path_of(name), stores.folder().path(f"{_CACHE}/{name}")
    return next(filter(Path.exists, places), None)


def fetch_picture(name: str) -> BytesIO:
    """Read a picture from the bucket, and cache it on this machine."""
    if (bucket := stores.bucket()) is None:
        raise FileNotFoundError(name)
    with bucket.open(f"{FILES}/{name}", quick=True) as content:
        picture = content.read()
    with suppress(NoRoom, OSError):
        stores.folder().forget(_CACHE, "*", _CACHED_FOR)  # another machine may have removed some
        stores.folder().put(f"{_CACHE}/{name}", BytesIO(picture))
    return BytesIO(picture)


def forget_unfinished() -> None:
    stores.folder().forget_unfinished(FILES)


def move_to_bucket() -> Iterator[int]:
    """Yields each file's size once it is moved. It can be stopped anywhere, and run again."""
    bucket, folder = stores.required_bucket(), stores.folder()
    stores.writable()
    for name, size in sorted(folder.sizes(FILES).items()):
        key = f"{FILES}/{name}"
        if folder.size(key) is None:  # staff have removed it meanwhile
            continue
        with folder.open(key) as content:
            digest = _digest(content)
            if bucket.size(key) is None:
                bucket.put(key, content)
        with bucket.open(key) as content:
            if _digest(content) != digest:
                raise BucketError(
                    f"{bucket}{key} differs from {folder}{key}, so both are left. Delete the "
                    "wrong one, and run this again."
                )
        folder.delete(key)
        yield size


def _digest(content: Any) -> bytes:
    return hashlib.file_digest(content, "sha256").digest()
