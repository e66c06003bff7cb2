"""One handler for every refusal: JSON for the API, a page for a person."""

import logging
from urllib.parse import quote

from flask import (
    Blueprint,
    Response,
    current_app,
    g,
    jsonify,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from htmx_flask import make_response as htmx_response
from htmx_flask import request as htmx_request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException

from models.database import outage_in
from rules.errors import ShopError, TryLater, Unavailable, UpstreamError, UpstreamRefused
from rules.language import ENGLISH, gettext, language, lazy_gettext
from services.orders import orders

blueprint = Blueprint("errors", __name__)
log = logging.getLogger(__name__)

STATUSES = {
    "not_found": 404,
    "sold_out": 409,
    "code_unavailable": 409,
    "order_closed": 409,
    "quote_changed": 409,
    "method_unavailable": 409,
    "too_many_devices": 409,
    "invalid": 422,
    "too_many_holds": 429,
    "throttled": 429,
    "upstream_refused": 502,
    "bucket_failed": 502,
    "not_set_up": 503,
    "unavailable": 503,
    "upstream_unreachable": 504,
    "no_room": 507,
}

_HTTP_ERRORS = {
    401: ("unauthorised", "Send a valid API key as `Authorization: Bearer KEY`."),
    403: ("forbidden", "Your role does not open this page. An owner can change that."),
    404: (
        "not_found",
        lazy_gettext("There is nothing at this address. Check that the whole link was copied."),
    ),
    500: (
        "server_error",
        lazy_gettext("Something went wrong on our side. Please try again in a moment."),
    ),
}


@blueprint.app_errorhandler(ShopError)
def refusal(error: ShopError) -> ResponseReturnValue:
    extra: dict[str, object] = {}
    if isinstance(error, UpstreamRefused):
        extra["upstream_status"] = error.status
    if isinstance(error, UpstreamError) and error.order_id:
        extra["order"] = error.order_id
        if error.busy and not is_from_a_program():
            return render_template("shop/one_moment.html", order=orders.by_id(error.order_id)), 429
    wait = {"Retry-After": str(error.seconds)} if isinstance(error, TryLater) else {}
    if isinstance(error, Unavailable) and not is_from_a_program():
        return _page_that_retries(error), 503, wait
    return *_answer(STATUSES[error.name], error.name, str(error), extra), wait


@blueprint.app_errorhandler(SQLAlchemyError)
def _database_error(error: SQLAlchemyError) -> ResponseReturnValue:
    if not (outage := outage_in(error)):
        raise error
    log.warning("The database cannot be used: %s", outage)
    return refusal(Unavailable())


def _page_that_retries(error: Unavailable) -> str:
    """It avoids `render_template`, whose context processors read the database."""
    # A buyer's forms are all safe to send twice. Staff's can hold a password or a file.
    by_staff = request.path.startswith(("/staff", "/door"))
    return current_app.jinja_env.get_template("unavailable.html").render(
        error=error, posted=request.method == "POST", form=None if by_staff else request.form
    )


@blueprint.app_errorhandler(CSRFError)
def _stale_form(_error: CSRFError) -> ResponseReturnValue:
    if request.endpoint == "staff.profile.sign_out" and not current_user.is_authenticated:
        # A second tap, after the first ended the session.
        return redirect(url_for("staff.sign_in.page"), 303)
    if htmx_request.htmx:  # a reload brings a new token, or the sign-in page
        return htmx_response("", 400, refresh=True)  # type: ignore[no-any-return]
    message = gettext(
        "This page had gone stale, or cookies are off. Go back, reload it and try again."
    )
    return _answer(400, "invalid", message, {})


@blueprint.app_errorhandler(HTTPException)
def _http_error(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    if status == 405 and request.method == "GET" and not is_from_a_program():
        return redirect(_page_above(request.path))
    if outage_in(getattr(error, "original_exception", None)):  # met while showing another error
        return refusal(Unavailable())
    if status == 500:
        g.has_failed = True  # the database may be what failed, so the error page must not need it
    headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    return *_answer(status, *_name_and_message(status, error), {}), headers


def _name_and_message(status: int, error: HTTPException) -> tuple[str, str]:
    if status in _HTTP_ERRORS:
        name, message = _HTTP_ERRORS[status]
        return name, str(message)
    if status == 413:
        most = (request.max_content_length or 0) // 1_000_000
        return "too_large", gettext("That is larger than the %(most)d MB allowed.", most=most)
    name = error.name.lower().replace(" ", "_")
    if language() == ENGLISH:  # Werkzeug's descriptions have no other language
        return name, error.description or ""
    return name, gettext(
        "We could not use what your browser sent. Go back, reload the page and try again."
    )


def _page_above(path: str) -> str:
    """For a reload or Back that asks for a URL which takes only a POST: the page above it."""
    routes = current_app.url_map.bind("")
    while (path := path.rpartition("/")[0]) and not routes.test(path, "GET"):
        pass
    return quote(path) or "/"


def _answer(
    status: int, name: str, message: str, extra: dict[str, object]
) -> tuple[Response | str, int]:
    if is_from_a_program():
        return jsonify(error=name, message=message, **extra), status
    order = orders.by_id(str(extra["order"])) if "order" in extra else None
    return render_template(
        "error.html", name=name, message=message, status=status, order=order
    ), status


def is_from_a_program() -> bool:
    return request.is_json or request.path.startswith(("/api/", "/webhooks/", "/metrics"))
