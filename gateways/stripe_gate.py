"""Limit how many requests wait for Stripe at once, so that the shop answers even if it hangs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rules.errors import UpstreamBusy

# Of the 16 requests that a worker runs at once (blueprints/capacity.py).
MOST_WAITING = 12
_PATIENCE_SECONDS = 1.0


class Gate:
    def __init__(self) -> None:
        self._places = threading.Semaphore(MOST_WAITING)
        self._last_moved = time.monotonic()

    @contextmanager
    def passing(self) -> Iterator[None]:
        # While calls are finishing, a place is worth waiting for. Once none is, waiting only
        # ties up one more request.
        patience = max(0.0, self._last_moved + _PATIENCE_SECONDS - time.monotonic())
        if not self._places.acquire(timeout=patience):
            raise UpstreamBusy
        self._last_moved = time.monotonic()
        try:
            yield
        finally:
            self._places.release()
