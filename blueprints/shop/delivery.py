"""Downloads, free samples and licences."""

from contextlib import ExitStack

from flask import Blueprint, request, send_file, url_for
from werkzeug.wrappers import Response

from blueprints import capacity
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.shop.orders import order_at
from models import ProductFile
from rules.actors import BUYER
from rules.errors import NotFound
from rules.language import gettext
from rules.storefront import Sample
from services.catalogue import files
from services.grants import licences

blueprint = Blueprint("delivery", __name__)


@blueprint.get("/orders/<token>/files/<id:file_id>")
def download(token: str, file_id: int) -> Response:
    order = order_at(token)
    return _attachment(files.download(order, file_id), order.id)


@blueprint.get("/products/<slug>/sample")
def sample(slug: str) -> Response:
    product = shop().products.get(slug)
    found = product.sample if product and product.on_sale else None
    if not (found and files.path_of(found.stored_as).exists()):
        raise NotFound(gettext("There is no such sample."))
    response = _attachment(found, None)
    # With its own type, a page of this shop could load it as a script or a style.
    response.content_type = "application/octet-stream"
    return response


@blueprint.post("/orders/<token>/licences/<id:line_id>/free")
def free_device(token: str, line_id: int) -> Response:
    order = order_at(token)
    licences.free(licences.of_line(order, line_id), request.form["device"], BUYER)
    return done(gettext("That device is freed."), url_for("orders.page", token=token))


def _attachment(file: ProductFile | Sample, order_id: int | None) -> Response:
    with ExitStack() as unless_sent:
        content = capacity.open_for_download(files.path_of(file.stored_as), order_id)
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
