"""A buyer's purchases."""

from flask import Blueprint, render_template

from blueprints import visitor
from services import orders, standing

blueprint = Blueprint("account", __name__)


@blueprint.get("/account")
def page() -> str:
    browser = visitor.known_browser()
    made_here = orders.made_in(browser) if browser else []
    return render_template("shop/account.html", orders=made_here, stage_of=standing.stage_of)
