"""What keeps a server's workers small."""

import ctypes
import gc

_M_ARENA_MAX = -8  # from glibc's malloc.h
_OBJECTS_BETWEEN_COLLECTIONS = 5000  # at the usual 700, a request meets the collector many times
# At the usual 10 and 10, finished orders would pile up by megabytes.
_COLLECTIONS_BETWEEN_DEEPER_ONES = 1, 2


def prepare_for_workers() -> None:
    """Call this once the app is loaded, and before the workers are forked."""
    # The objects that exist by now are never freed, so the garbage collector can skip them.
    give_back()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *_COLLECTIONS_BETWEEN_DEEPER_ONES)
    # glibc gives each thread a heap of its own, which adds 10 MB to a worker for no gain.
    _tell_glibc("mallopt", _M_ARENA_MAX, 1)


def give_back() -> None:
    """Return unused memory to the system. glibc would keep whatever a busy moment once needed."""
    gc.collect()
    _tell_glibc("malloc_trim", 0)


def _tell_glibc(function: str, *arguments: int) -> None:
    if found := getattr(ctypes.CDLL(None), function, None):  # other C libraries lack it
        found(*arguments)
