"""Downloads and licences."""

from contextlib import ExitStack

from flask import Blueprint, request, send_file, url_for
from werkzeug.wrappers import Response

from blueprints import capacity
from blueprints.answers import done
from rules.actors import BUYER
from services.catalogue import files
from services.grants import licences
from services.orders import orders

blueprint = Blueprint("delivery", __name__, url_prefix="/orders/<token>")


@blueprint.get("/files/<id:file_id>")
def download(token: str, file_id: int) -> Response:
    order = orders.by_token(token)
    file = files.download(order, file_id)
    with ExitStack() as unless_sent:
        content = capacity.open_for_download(files.path_of(file.stored_as), order.id)
        unless_sent.enter_context(content)
        response = send_file(
            content, as_attachment=True, download_name=file.name, conditional=False
        )
        response.set_etag(file.stored_as)  # a stored file never changes
        response.content_length = file.size
        response.make_conditional(request, accept_ranges=True, complete_length=file.size)
        unless_sent.pop_all()
    response.headers["Cache-Control"] = "private, no-store"
    return response


@blueprint.post("/licences/<id:line_id>/free")
def free_device(token: str, line_id: int) -> Response:
    licences.free(licences.of_line(orders.by_token(token), line_id), request.form["device"], BUYER)
    return done("That device is freed.", url_for("orders.page", token=token))
