"""What protects every route: size limits, CSRF, security headers and trust in proxies."""

from functools import partial

from flask import Flask, Response, request, session
from flask_wtf import CSRFProtect
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import IntegerConverter

from blueprints import uploads
from settings import Settings

LARGEST_BODY = 1_000_000
YEAR_SECONDS = 365 * 86400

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
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.url_map.converters["id"] = _RowId
    uploads.install(app)  # before the CSRF check, which reads the body
    csrf.init_app(app)
    app.after_request(partial(_protect, _security_headers(settings)))
    app.after_request(_keep_private)
    if trusted := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=trusted, x_proto=1)  # type: ignore[method-assign]


def _security_headers(settings: Settings) -> dict[str, str]:
    # Browsers apply form-action to the redirect that follows a form, too.
    payment_pages = [settings.stripe_checkout_origin, settings.stripe_api_base]
    content_policy = [
        "default-src 'self'",
        "worker-src 'self' blob:",  # the door's QR scanner
        "object-src 'none'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
        " ".join(["form-action 'self'", *payment_pages, *settings.return_origins]),
    ]
    return {
        "Content-Security-Policy": "; ".join(content_policy),
        "Permissions-Policy": "browsing-topics=()",
        "Referrer-Policy": "same-origin",  # anyone who has an order's URL can open the order
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "DENY",
    } | ({"Strict-Transport-Security": f"max-age={YEAR_SECONDS}"} if settings.https else {})


def _protect(headers: dict[str, str], response: Response) -> Response:
    """A view can set any of these headers for itself."""
    for name, value in headers.items():
        response.headers.setdefault(name, value)
    return response


def _keep_private(response: Response) -> Response:
    """Nearly every answer depends on who asks, so none is cached unless it says otherwise."""
    if "Cache-Control" not in response.headers:
        response.headers["Cache-Control"] = "private, no-store"
    elif response.cache_control.public and (response.cache_control.max_age or 0) >= YEAR_SECONDS:
        # Otherwise it gets `Vary: Cookie`, and is fetched again whenever the cookie changes.
        session.accessed = False
    if request.endpoint != "static":
        response.vary.add("HX-Request")
    return response
