"""The owner's own pages, such as the terms."""

from flask import Blueprint, render_template

from blueprints.layout import shop
from rules.errors import NotFound
from rules.language import gettext

blueprint = Blueprint("pages", __name__)


@blueprint.get("/pages/<slug>")
def page(slug: str) -> str:
    found = shop().pages.get(slug)
    if not (found and found.published):
        raise NotFound(gettext("There is no such page."))
    return render_template("shop/page.html", page=found)
