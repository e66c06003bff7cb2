"""Limits on how many requests and downloads one worker handles at once."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from weakref import WeakKeyDictionary

from flask import Flask, g, request

from models import database
from rules.errors import BucketError, Throttled, Unavailable
from rules.language import gettext

# Tells the server that this answer may rightly take hours to send.
IS_DOWNLOAD = "holdfirst.is_download"

# A buyer's request spends most of its time waiting for Stripe, so a worker needs many.
_MOST_AT_WORK = 16
_SECONDS_FOR_A_TURN = 20
_SECONDS_FOR_THE_DATABASE = 15
MOST_DOWNLOADS, MOST_DOWNLOADS_OF_AN_ORDER = 128, 6
MOST_SAMPLES = 32
_SECONDS_UNTIL_A_DOWNLOAD_ENDS = 30
_SECONDS_FOR_THE_BUCKET = 20

log = logging.getLogger(__name__)

_turns = threading.Semaphore(_MOST_AT_WORK)
_turns_of_health_checks = threading.Semaphore(4)  # apart, so that a busy shop still answers them
# The order that each file was opened for. The server closes the file when the download ends.
_downloads: WeakKeyDictionary[BinaryIO, int | None] = WeakKeyDictionary()
_counting_downloads = threading.Lock()


def install(app: Flask) -> None:
    app.before_request(_wait_for_turn)
    app.teardown_request(_end_turn)


def _wait_for_turn() -> None:
    database.wait_at_most(_SECONDS_FOR_THE_DATABASE)
    if request.endpoint == "static":
        return
    turns = _turns_of_health_checks if request.endpoint == "health.healthz" else _turns
    if not turns.acquire(timeout=_SECONDS_FOR_A_TURN):
        raise Unavailable
    g.turn_from = turns


def _end_turn(_error: BaseException | None = None) -> None:
    if turns := g.pop("turn_from", None):
        turns.release()


@contextmanager
def waiting_for_client() -> Iterator[None]:
    """Give up this request's turn and its database connection until the block ends."""
    database.db.session.rollback()
    _end_turn()
    try:
        yield
    finally:
        _wait_for_turn()


@contextmanager
def waiting_for_bucket() -> Iterator[None]:
    """Give up this request's turn meanwhile, so that a slow bucket holds up no sale."""
    try:
        with waiting_for_client():
            yield
    except BucketError as error:
        log.warning("%s", error)
        raise Unavailable(_SECONDS_FOR_THE_BUCKET) from None


def open_for_download(path: Path, order_id: int | None) -> BinaryIO:
    """`order_id` is None for a free sample.

    Samples have a lower limit, to leave room for buyers.
    """
    with _counting_downloads:
        under_way = [order for file, order in _downloads.items() if not file.closed]
        if order_id is not None and under_way.count(order_id) >= MOST_DOWNLOADS_OF_AN_ORDER:
            raise Throttled(
                _SECONDS_UNTIL_A_DOWNLOAD_ENDS,
                gettext(
                    "This order already has %(most)d downloads under way.",
                    most=MOST_DOWNLOADS_OF_AN_ORDER,
                ),
            )
        is_a_sample_too_many = order_id is None and under_way.count(None) >= MOST_SAMPLES
        if len(under_way) >= MOST_DOWNLOADS or is_a_sample_too_many:
            raise Unavailable(
                _SECONDS_UNTIL_A_DOWNLOAD_ENDS, gettext("Many people are downloading.")
            )
        file = path.open("rb")
        _downloads[file] = order_id
    request.environ[IS_DOWNLOAD] = True
    return file
