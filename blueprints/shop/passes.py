"""One pass, for a buyer to share. It shows nothing else of the order."""

from flask import Blueprint, Response, render_template

from blueprints import languages
from rules.qr import qr_png
from services.classes import door

blueprint = Blueprint("passes", __name__, url_prefix="/passes")


@blueprint.get("/<code>")
def page(code: str) -> str:
    line = door.valid_pass(code)
    languages.follow(line.order.language)
    return render_template("shop/pass.html", line=line)


@blueprint.get("/<code>.png")
def image(code: str) -> Response:
    door.valid_pass(code)
    return Response(qr_png(code), mimetype="image/png")
