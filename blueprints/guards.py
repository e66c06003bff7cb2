"""What protects every route: size limits, CSRF, security headers and trust in proxies."""

from flask import Flask, Response, request, session
from flask_talisman import Talisman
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
    )
    app.url_map.converters["id"] = _RowId
    uploads.install(app)  # before the CSRF check, which reads the body
    csrf.init_app(app)
    Talisman(
        app,
        force_https=False,  # TLS ends at the proxy
        session_cookie_secure=settings.https,
        strict_transport_security_include_subdomains=False,
        frame_options="DENY",
        referrer_policy="same-origin",  # anyone who has an order's URL can open the order
        content_security_policy=_content_policy(settings),
    )
    app.after_request(_keep_private)
    if trusted := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=trusted, x_proto=1)  # type: ignore[method-assign]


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
    if "Cache-Control" not in response.headers:
        response.headers["Cache-Control"] = "private, no-store"
    elif response.cache_control.public and (response.cache_control.max_age or 0) >= YEAR_SECONDS:
        # Otherwise it gets `Vary: Cookie`, and is fetched again whenever the cookie changes.
        session.accessed = False
    if request.endpoint != "static":
        response.vary.add("HX-Request")
    return response
