"""Downloads and receipts."""

from flask import Blueprint, render_template, send_file
from werkzeug.wrappers import Response

from rules.errors import NotFound
from services.sale import orders
from services.shop import files

blueprint = Blueprint("delivery", __name__, url_prefix="/orders/<token>")


@blueprint.get("/files/<id:file_id>")
def download(token: str, file_id: int) -> Response:
    file = files.download(orders.by_token(token), file_id)
    response = send_file(files.path_of(file.stored_as), as_attachment=True, download_name=file.name)
    response.headers["Cache-Control"] = "private, no-store"
    return response


@blueprint.get("/receipts/<number>")
def receipt(token: str, number: str) -> str:
    order = orders.by_token(token)
    if not (found := [each for each in order.receipts if each.number == number]):
        raise NotFound("This order has no such receipt.")
    return render_template("shop/receipt.html", order=order, receipt=found[0])
