"""Turns a Printable into a PDF, by asking a typesetter that runs in a process of its own.

Typst takes about 40 MB that it never gives back, and its threads do not survive a fork. So it
starts with the first document, and ends when none has come for a while.
"""

import atexit
import base64
import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from rules.printable import Letterhead, Printable

PROGRAM = Path(__file__).with_name("pdf_typesetter.py")
_PLAIN = Letterhead()


class TypesetterFailed(Exception):
    pass


def render(document: Printable, letterhead: Letterhead = _PLAIN) -> bytes:
    """The same document on the same letterhead always gives the same bytes."""
    request = asdict(document) | asdict(letterhead)
    request["dated"] = int(document.dated.timestamp())
    request["logo"] = base64.b64encode(letterhead.logo).decode()
    typesetter = _typesetters.setdefault(os.getpid(), _Typesetter())
    try:
        return typesetter.ask(json.dumps(request).encode())
    except (EOFError, OSError) as error:
        raise TypesetterFailed from error


class _Typesetter:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def ask(self, request: bytes) -> bytes:
        with self._turn:
            try:
                return self._exchange(request)
            except (EOFError, ConnectionError):  # it has ended since the last document
                return self._exchange(request)

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            process, connection = running
            process.kill()
            process.wait()
            connection.close()

    def _exchange(self, request: bytes) -> bytes:
        _, connection = self._running or self._start()
        try:
            connection.send_bytes(request)
            return connection.recv_bytes()
        except BaseException:
            self.stop()  # otherwise the next caller could be handed this caller's PDF
            raise

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            # -P keeps this folder's modules from hiding the standard library's.
            process = subprocess.Popen([sys.executable, "-P", PROGRAM], stdin=theirs.fileno())
        self._running = process, ours
        return self._running


# By process id, so that a fork shares neither its parent's typesetter nor its lock.
_typesetters: dict[int, _Typesetter] = {}


@atexit.register
def _stop() -> None:
    # This does not kill a parent's typesetter, since Popen signals only the process's own children.
    for typesetter in _typesetters.values():
        typesetter.stop()
