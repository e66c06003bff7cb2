"""The brand's and the products' pictures."""

from contextlib import suppress
from io import BytesIO

from flask import Blueprint, Response, send_file

from blueprints import capacity
from blueprints.guards import YEAR_SECONDS
from blueprints.layout import shop
from blueprints.memo import kept
from rules.errors import NotFound
from rules.language import gettext
from services.catalogue import pictures
from services.storage import storage

blueprint = Blueprint("pictures", __name__)
blueprint.add_app_template_global(pictures.path_to, "picture_url")


@blueprint.get("/pictures/<name>")
def image(name: str) -> Response:
    """Browsers can cache it for a year, since a new picture has a new name."""

    def names() -> set[str]:
        return {it for picture in pictures.all_of(shop()) for it in pictures.names_of(picture)}

    if name in kept("pictures", None, names):
        with suppress(FileNotFoundError):
            file = storage.local_picture(name) or _fetched(name)
            return send_file(file, download_name=name, etag=name, max_age=YEAR_SECONDS)
    raise NotFound(gettext("There is no such picture."))


def _fetched(name: str) -> BytesIO:
    """The shop serves it, since a signed link to the bucket changes and cannot be cached."""
    with capacity.waiting_for_bucket():
        return storage.fetch_picture(name)
