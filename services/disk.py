"""Room in the data folder. Uploads leave a reserve, so that they can never stop a sale."""

import shutil
import tempfile
from math import ceil

from rules.errors import NoRoom
from services.context import settings

_MEGABYTE = 1_000_000


def free_megabytes() -> int:
    return shutil.disk_usage(settings().data_dir).free // _MEGABYTE


def is_low() -> bool:
    return free_megabytes() < settings().disk_reserve_mb


def can_write() -> bool:
    try:
        with tempfile.TemporaryFile(dir=settings().data_dir, buffering=0) as probe:
            probe.write(b"?")
    except OSError:
        return False
    return free_megabytes() > 0


def require_room(size: int) -> None:
    free, reserve = free_megabytes(), settings().disk_reserve_mb
    if ceil(size / _MEGABYTE) > free - reserve:
        raise NoRoom(
            f"There is no room for this file, so it was not saved. The disk has {free:,} MB free, "
            f"the last {reserve:,} MB are kept for orders, and an upload needs twice its size "
            "while it is stored."
        )
