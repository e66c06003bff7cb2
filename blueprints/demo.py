"""The demo's country switch, sent mail and exchange rates. Only `holdfirst demo` has these."""

import base64
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import visitor
from gateways import clock
from rules import exchange
from rules.countries import known_country
from rules.return_urls import is_local_path
from services.context import settings

blueprint = Blueprint("demo", __name__, url_prefix="/demo")

_COOKIE = "demo_country"
_HOME = "GB"
# An email's HTML has inline styles and embedded images, and must run no script.
_MAIL_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox allow-popups "
    "allow-popups-to-escape-sandbox"
)


@blueprint.before_app_request
def _view_as_chosen() -> None:
    visitor.view_as(request.cookies.get(_COOKIE, _HOME))


@blueprint.app_context_processor
def _for_the_demo_bar() -> dict[str, object]:
    return {"is_demo": True}


@blueprint.post("/country")
def choose_country() -> ResponseReturnValue:
    back = request.form.get("back", "")
    response = redirect(back if is_local_path(back) else url_for("pricing.page"), 303)
    response.set_cookie(_COOKIE, known_country(request.form.get("country")) or "", samesite="Lax")
    visitor.name_card(None)
    return visitor.opt_in(response)


@blueprint.get("/rates.xml")
def rates() -> Response:
    """The bundled rates, dated today, so that the demo never calls the European Central Bank."""
    feed = exchange.BUNDLED_FEED.read_text()
    today = clock.now().date()
    return Response(feed.replace(str(exchange.bundled().day), str(today)), mimetype="text/xml")


@blueprint.get("/mail")
def mailbox() -> str:
    return render_template(
        "demo/mail.html", messages={name: _read(path) for name, path in _sent().items()}
    )


@blueprint.get("/mail/<name>")
def message(name: str) -> Response:
    email = _read(_sent().get(name) or abort(404))
    body = email.get_body(("html",))
    html = body.get_content() if body else ""
    for image in email.walk():
        if content_id := image["Content-ID"]:
            embedded = f"data:image/png;base64,{base64.b64encode(image.get_content()).decode()}"
            html = html.replace(f"cid:{content_id.strip('<>')}", embedded)
    return Response(html, headers={"Content-Security-Policy": _MAIL_POLICY})


def _sent() -> dict[str, Path]:
    files = (settings().data_dir / "mail" / "new").glob("*")
    return {path.name: path for path in sorted(files, key=lambda path: -path.stat().st_mtime)}


def _read(path: Path) -> EmailMessage:
    return message_from_bytes(path.read_bytes(), policy=policy.default)
