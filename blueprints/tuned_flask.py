"""Flask, without some work that it would do again for each request or on each thread."""

import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, sessions, templating
from itsdangerous import URLSafeTimedSerializer
from jinja2 import Template

_loading = threading.RLock()


class _Templates(templating.Environment):
    def get_template(self, *args: Any, **more: Any) -> Template:
        """Or a new worker's first requests would all compile the same pages, each in 5 MB."""
        with _loading:
            return super().get_template(*args, **more)


class _Cookies(sessions.SecureCookieSessionInterface):
    _signer: URLSafeTimedSerializer | None = None

    def get_signing_serializer(self, app: Flask) -> URLSafeTimedSerializer | None:
        self._signer = self._signer or super().get_signing_serializer(app)
        return self._signer


class TunedFlask(Flask):
    jinja_environment = _Templates

    def __init__(self, import_name: str) -> None:
        super().__init__(import_name)
        self.session_interface = _Cookies()

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """No view or hook is async, so none need be inspected."""
        return func
