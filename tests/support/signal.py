"""One phone's way to the shop, which a test can spoil."""

import socket
import threading

from werkzeug.serving import make_server
from werkzeug.test import run_wsgi_app


def buffered(app):
    """Werkzeug's server leaves an answer's file open if the browser hangs up on it."""

    def serve(environ, start_response):
        body, status, headers = run_wsgi_app(app, environ, buffered=True)
        start_response(status, headers.to_wsgi_list())
        return body

    return serve


class Signal:
    """`state` is good, cut, weak (no answer in time), one-way (answers are lost) or portal."""

    def __init__(self, app):
        self._app, self.state, self._over = buffered(app), "good", threading.Event()
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        self._server.daemon_threads = False  # so that closing waits for requests under way
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._over.set()
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, environ, start_response):
        state = self.state
        if state == "good":
            return self._app(environ, start_response)
        if state == "portal":
            start_response("200 OK", [("Content-Type", "text/html")])
            return [b"Welcome to our wifi"]
        if state == "one-way":
            run_wsgi_app(self._app, environ, buffered=True)
        while self.state == "weak" and not self._over.wait(0.1):
            pass
        environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        raise ConnectionError
