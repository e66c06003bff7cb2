"""Downloads, free samples and licences."""

import logging
from contextlib import ExitStack, suppress

from flask import Blueprint, redirect, request, send_file, url_for
from werkzeug.wrappers import Response

from blueprints import capacity
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.shop.orders import order_at
from models import ProductFile
from rules.actors import BUYER
from rules.errors import NotFound, Unavailable
from rules.language import gettext
from rules.storefront import Sample
from services.catalogue import files
from services.grants import licences
from services.storage import storage

blueprint = Blueprint("delivery", __name__)
log = logging.getLogger(__name__)

_SECONDS_UNTIL_IT_IS_BACK = 60


@blueprint.get("/orders/<token>/files/<id:file_id>")
def download(token: str, file_id: int) -> Response:
    order = order_at(token)
    try:
        return _download(files.download(order, file_id), order.id)
    except FileNotFoundError:
        log.error("A file that a buyer has paid for is lost. Run `holdfirst doctor`.")
        raise Unavailable(_SECONDS_UNTIL_IT_IS_BACK) from None


@blueprint.get("/products/<slug>/sample")
def sample(slug: str) -> Response:
    product = shop().products.get(slug)
    if product and product.on_sale and product.sample:
        with suppress(FileNotFoundError):
            response = _download(product.sample, None)
            # Under its real type, it could be loaded into a page of this shop as a script or a
            # style.
            response.content_type = "application/octet-stream"
            return response
    raise NotFound(gettext("There is no such sample."))


@blueprint.post("/orders/<token>/licences/<id:line_id>/free")
def free_device(token: str, line_id: int) -> Response:
    order = order_at(token)
    licences.free(licences.of_line(order, line_id), request.form["device"], BUYER)
    return done(gettext("That device is freed."), url_for("orders.page", token=token))


def _download(file: ProductFile | Sample, order_id: int | None) -> Response:
    try:
        return _attachment(file, order_id)
    except FileNotFoundError:
        stored_as, name = file.stored_as, file.name
        with capacity.waiting_for_bucket():
            link = storage.link_to(stored_as, name)
        if link is None:
            raise
        return redirect(link)


def _attachment(file: ProductFile | Sample, order_id: int | None) -> Response:
    with ExitStack() as unless_sent:
        content = capacity.open_for_download(storage.path_of(file.stored_as), order_id)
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
