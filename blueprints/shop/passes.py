"""One pass, for a buyer to share. It shows nothing else of the order."""

from flask import Blueprint, Response, render_template

from models import Line
from rules.errors import NotFound
from rules.qr import qr_png
from services.classes import door

blueprint = Blueprint("passes", __name__, url_prefix="/passes")


@blueprint.get("/<code>")
def page(code: str) -> str:
    return render_template("shop/pass.html", line=_valid(code))


@blueprint.get("/<code>.png")
def image(code: str) -> Response:
    _valid(code)
    return Response(qr_png(code), mimetype="image/png")


def _valid(code: str) -> Line:
    # Only by our own code: an imported barcode may be easy to guess.
    for line in door.lines_with(code):
        if line.pass_code == code and line.is_valid:
            return line
    raise NotFound("This pass does not exist, or is no longer valid.")
