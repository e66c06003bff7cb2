"""A seller's app that hears the shop's events."""

import threading
from contextlib import contextmanager

from pydantic import SecretStr
from standardwebhooks import Webhook
from werkzeug import Request, Response
from werkzeug.serving import make_server

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5"


class App:
    def __init__(self):
        self.status, self.tried, self.events = 204, [], []

    def __call__(self, environ, start):
        request = Request(environ)
        event = Webhook(SECRET).verify(request.get_data(), dict(request.headers))
        self.tried.append(request.headers["webhook-id"])
        if self.status == 204:
            self.events.append(event)
        return Response(status=self.status)(environ, start)

    @property
    def heard(self):
        """Of orders."""
        names = "reference", "products", "revoked_products"
        return [(it["type"], *(it["data"][name] for name in names)) for it in self.events]


@contextmanager
def listening(world):
    server = make_server("127.0.0.1", 0, App())
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    world.configure(
        app_webhook_url=f"http://127.0.0.1:{server.port}/", app_webhook_secret=SecretStr(SECRET)
    )
    try:
        yield server.app
    finally:
        server.shutdown()
