"""An HTTP server that keeps connections open between requests, as Stripe does.

Werkzeug's closes each one, so the shop would connect again for every call.
"""

import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from socketserver import ThreadingMixIn
from wsgiref.handlers import SimpleHandler
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication

# Where a view finds the client's socket in the WSGI environment.
SOCKET = "sandbox.socket"


class Listener(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, app: WSGIApplication) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.app = app


class _Answer(SimpleHandler):
    http_version = "1.1"
    os_environ = {}  # noqa: RUF012 - or the process's variables are copied into each request


class _Connection(WSGIRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Listener

    def handle(self) -> None:
        with suppress(ConnectionError):
            BaseHTTPRequestHandler.handle(self)

    def do_GET(self) -> None:
        body, answer = BytesIO(self.rfile.read(int(self.headers["Content-Length"] or 0))), BytesIO()
        environ = self.get_environ() | {SOCKET: self.connection}
        _Answer(body, answer, sys.stderr, environ).run(self.server.app)
        self.connection.sendall(answer.getvalue())

    do_HEAD = do_POST = do_DELETE = do_GET
