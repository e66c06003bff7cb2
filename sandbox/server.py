"""The sandbox as a server on loopback."""

import threading

import stripe
from flask import Flask
from werkzeug.exceptions import NotFound

from sandbox import api, controls, page
from sandbox.courier import post_to
from sandbox.errors import ApiError
from sandbox.listener import Listener
from sandbox.state import State

# More than one, so that events overlap and overtake each other as Stripe's do.
_COURIERS = 3
_TICK_SECONDS = 0.1


class Sandbox:
    def __init__(
        self,
        *,
        port: int = 0,
        webhook_url: str | None = None,
        webhook_secret: str = "whsec_sandbox",
    ) -> None:
        self.webhook_secret = webhook_secret
        self._app = Flask(__name__)
        for area in (api, page, controls):
            self._app.register_blueprint(area.blueprint)
        self._app.register_error_handler(ApiError, lambda error: (error.body, error.status))
        unknown = ApiError("The sandbox does not have this request URL.").body
        self._app.register_error_handler(NotFound, lambda _: (unknown, 404))
        self._server = Listener(port, self._app)
        self._stopping = threading.Event()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.reset(webhook_url)

    def reset(self, webhook_url: str | None = None) -> None:
        """Start again with empty books."""
        self.state = State(self.webhook_secret, post_to(webhook_url) if webhook_url else None)
        if webhook_url:
            self.state.account.add(
                stripe.WebhookEndpoint, url=webhook_url, status="enabled", enabled_events=["*"]
            )
        self._app.extensions["sandbox"] = self.state

    def start(self) -> None:
        threading.Thread(
            target=self._server.serve_forever, args=[_TICK_SECONDS], daemon=True
        ).start()
        for _ in range(_COURIERS):
            threading.Thread(target=self._carry_events, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def _carry_events(self) -> None:
        while not self._stopping.is_set():
            self.state.account.run_timers()
            self.state.courier.send_next(_TICK_SECONDS)
