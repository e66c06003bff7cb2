"""gunicorn's threaded worker, changed so that a slow or silent client keeps nobody else waiting.

A thread that waits for a client costs little, so there are many. The app limits how many of them
work at once (blueprints/capacity.py), and is given a request only when all of it has arrived.
"""

import errno
import math
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from typing import Any

from gunicorn import util
from gunicorn.http.wsgi import FileWrapper
from gunicorn.workers.gthread import ThreadWorker
from werkzeug.wsgi import get_content_length

from blueprints.capacity import IS_DOWNLOAD
from blueprints.guards import LARGEST_BODY
from commands import memory
from models.database import close_idle_connections
from services import worker as background

THREADS = 160  # of which downloads can have 128
_THREADS_KEPT = 48  # after a rush. Each of the others would keep 50 kB for good.
_SECONDS_UNTIL_A_RUSH_IS_OVER = 5
_SECONDS_UNTIL_MEMORY_GOES_BACK = 10  # after a request. It takes a few hundredths of a second.
_SECONDS_TO_SEND_OR_READ = 300  # a whole request, or a whole page
_SECONDS_WHEN_CROWDED = 2
_SECONDS_WHEN_STOPPING = 3  # no new client is served meanwhile, and a download can be resumed
_SECONDS_WITHOUT_PROGRESS = 120  # of a download or an upload


class _SeekableFile(FileWrapper):  # type: ignore[misc]
    """Lets Werkzeug seek, so that resuming a download does not read all that was already sent."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.filelike, name)


class Worker(ThreadWorker):  # type: ignore[misc]
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # The clients that a thread is waiting for, and since when. The longest wait is first.
        self._awaited: dict[socket.socket, float] = {}
        self._downloading: set[socket.socket] = set()
        self._hang_up_on_all_at = math.inf
        self._rush_is_over_at = math.inf
        self._give_back_at = math.inf

    def load_wsgi(self) -> None:
        super().load_wsgi()
        self._app: Callable[..., Any] = self.wsgi
        self.wsgi: Callable[..., Any] = self._call_app

    def handle(self, conn: Any) -> Any:
        now = self._awaited[conn.sock] = time.monotonic()
        self._give_back_at = min(self._give_back_at, now + _SECONDS_UNTIL_MEMORY_GOES_BACK)
        try:
            if not (stays_open := super().handle(conn)):
                _close_gracefully(conn.sock)
            return stays_open
        finally:
            self._awaited.pop(conn.sock, None)
            self._downloading.discard(conn.sock)

    def handle_request(self, req: Any, conn: Any) -> Any:
        with suppress(TimeoutError):  # a client that has gone silent is no error of ours
            return super().handle_request(req, conn)
        return False

    def handle_exit(self, *signal: Any) -> None:
        """A job taken now could be killed half done, and its email be sent twice."""
        background.stop_taking_jobs()
        self._hang_up_on_all_at = time.monotonic() + _SECONDS_WHEN_STOPPING
        super().handle_exit(*signal)

    def _call_app(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
        client = environ["gunicorn.socket"]
        # Only uploads and downloads need a timeout, which would slow each write of a page.
        if environ["REQUEST_METHOD"] != "GET":
            client.settimeout(_SECONDS_WITHOUT_PROGRESS)
        _wait_for_body(environ)
        environ["wsgi.file_wrapper"] = _SeekableFile
        self._awaited.pop(client, None)
        answer = self._app(environ, start_response)
        if environ.get(IS_DOWNLOAD):
            client.settimeout(_SECONDS_WITHOUT_PROGRESS)
            self._downloading.add(client)
        else:
            self._awaited[client] = time.monotonic()
        return answer

    def murder_pending(self) -> None:
        """gunicorn calls this at least once a second, to drop clients that have sent nothing."""
        self._give_back_memory_if_due()
        is_full = self.nr_conns >= self.worker_connections
        if time.monotonic() > self._hang_up_on_all_at:
            for client in (*self._awaited.copy(), *self._downloading.copy()):
                _hang_up(client)
        if is_full or not self.alive:
            for conn in self.pending_conns:
                conn.timeout = 0
        super().murder_pending()
        needing_a_thread = self.nr_conns - len(self.keepalived_conns) - len(self.pending_conns)
        self._let_spare_threads_go(needing_a_thread)
        too_many, now = max(needing_a_thread - self.cfg.threads, int(is_full)), time.monotonic()
        for place, (client, since) in enumerate(self._awaited.copy().items()):
            patience = _SECONDS_WHEN_CROWDED if place < too_many else _SECONDS_TO_SEND_OR_READ
            if now - since < patience:
                break
            _hang_up(client)

    def _give_back_memory_if_due(self) -> None:
        if time.monotonic() > self._give_back_at:
            self._give_back_at = math.inf
            memory.give_back()

    def _let_spare_threads_go(self, needed: int) -> None:
        if needed > _THREADS_KEPT:
            self._rush_is_over_at = time.monotonic() + _SECONDS_UNTIL_A_RUSH_IS_OVER
        elif time.monotonic() > self._rush_is_over_at and not needed:
            self._rush_is_over_at = math.inf
            crowded: ThreadPoolExecutor = self.tpool
            self.tpool: ThreadPoolExecutor = self.get_thread_pool()
            threading.Thread(target=self._tidy_up, args=(crowded,), daemon=True).start()

    def _tidy_up(self, crowded: ThreadPoolExecutor) -> None:
        """Let go of the threads, the database connections and the memory that a rush took."""
        crowded.shutdown()
        close_idle_connections(self.app.wsgi())
        memory.give_back()


def _wait_for_body(environ: dict[str, Any]) -> None:
    """Read the whole body before the app is called.

    A body over the limit is left unread, since it is either refused or is an upload by staff.
    """
    promised = get_content_length(environ) or 0
    if promised > LARGEST_BODY:
        return
    body = environ["wsgi.input"]
    arrived = body.read(LARGEST_BODY + 1)
    if len(arrived) < promised:  # gunicorn would pass on half a form as if it were whole
        raise ConnectionResetError(errno.ECONNRESET, "The client left")
    unread, body.buf = body.buf.getvalue(), BytesIO()
    body.buf.write(arrived + unread)


def _close_gracefully(client: socket.socket) -> None:
    """Wait here for the client to close its end, or gunicorn would wait on its main thread."""
    with suppress(OSError):
        util.close_graceful(client.dup())
    _hang_up(client)


def _hang_up(client: socket.socket) -> None:
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
