"""The order of the products, and of their groups."""

from flask import Blueprint, render_template, request, url_for
from werkzeug.wrappers import Response

from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from rules.arrangement import by_group
from services.catalogue import arrangement

blueprint = Blueprint("arrangement", __name__, url_prefix="/catalogue/order")


@blueprint.get("")
def page() -> str:
    groups = by_group(shop().products.values())
    return render_template("staff/catalogue/arrangement.html", groups=groups)


@blueprint.post("/products/<slug>/before/<other>")
def move_product(slug: str, other: str) -> Response:
    arrangement.move_product(slug, other, actor())
    return done("The order is saved.", url_for(".page"))


@blueprint.post("/groups")
def move_group() -> Response:
    """A group's name can be empty or have a slash, so it is not in the path."""
    arrangement.move_group(request.args["name"], request.args["before"], actor())
    return done("The order is saved.", url_for(".page"))
