"""The brand's and the products' pictures."""

from flask import Blueprint, Response, send_file

from blueprints.layout import shop
from blueprints.memo import kept
from rules.errors import NotFound
from rules.language import gettext
from services.catalogue import files, pictures

blueprint = Blueprint("pictures", __name__)
blueprint.add_app_template_global(pictures.path_to, "picture_url")

_KEPT_SECONDS = 365 * 86400  # a new picture has a new name


@blueprint.get("/pictures/<name>")
def image(name: str) -> Response:
    def names() -> set[str]:
        return {it for picture in pictures.all_of(shop()) for it in pictures.names_of(picture)}

    if name not in kept("pictures", None, names) or not files.path_of(name).exists():
        raise NotFound(gettext("There is no such picture."))
    return send_file(files.path_of(name), max_age=_KEPT_SECONDS)
