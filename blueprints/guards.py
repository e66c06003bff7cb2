"""What protects every route: size limits, CSRF, security headers and trust in proxies."""

from collections.abc import Callable
from typing import TypeVar

from flask import Flask, Response, current_app, request
from flask_login import current_user
from flask_talisman import Talisman
from flask_wtf import CSRFProtect
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import IntegerConverter

from settings import Settings

LARGEST_BODY = 1_000_000

_ROOM_FOR_THE_FORM = 100_000
_UPLOAD_LIMITS: dict[object, int] = {}

View = TypeVar("View")

csrf = CSRFProtect()


class _RowId(IntegerConverter):
    regex = "[0-9]{1,9}"  # a longer number would overflow the database's integers


def install(app: Flask, settings: Settings) -> None:
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_BODY,
        # A pricing page may be left open for days.
        WTF_CSRF_TIME_LIMIT=None,
        # This compares Referer with Host, which many proxies rewrite. The token is the check.
        WTF_CSRF_SSL_STRICT=False,
        SESSION_COOKIE_SECURE=settings.https,
    )
    app.url_map.converters["id"] = _RowId
    app.before_request(_allow_uploads)  # before the CSRF check, which reads the body
    csrf.init_app(app)
    Talisman(
        app,
        force_https=False,  # TLS ends at the proxy
        session_cookie_secure=settings.https,
        strict_transport_security_include_subdomains=False,
        frame_options="DENY",
        referrer_policy="same-origin",  # an order's address is its key
        content_security_policy=_content_policy(settings),
    )
    app.after_request(_keep_private)
    if trusted := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=trusted, x_proto=1)  # type: ignore[method-assign]


def takes_upload(megabytes: int) -> Callable[[View], View]:
    def mark(view: View) -> View:
        _UPLOAD_LIMITS[view] = megabytes * 1_000_000
        return view

    return mark


def _allow_uploads() -> None:
    limit = _UPLOAD_LIMITS.get(current_app.view_functions.get(request.endpoint or ""))
    if limit and current_user.is_authenticated:
        request.max_content_length = limit + _ROOM_FOR_THE_FORM


def _content_policy(settings: Settings) -> dict[str, list[str]]:
    # Browsers apply form-action to the redirect that follows a form, too.
    payment_pages = [settings.stripe_checkout_origin, settings.stripe_api_base]
    return {
        "default-src": ["'self'"],
        "worker-src": ["'self'", "blob:"],  # the door's QR scanner
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "form-action": ["'self'", *payment_pages, *settings.return_origins],
    }


def _keep_private(response: Response) -> Response:
    """Nearly every answer depends on who asks, so none is cached unless it says otherwise."""
    if request.endpoint != "static":
        response.headers.setdefault("Cache-Control", "private, no-store")
        response.vary.add("HX-Request")
    return response
