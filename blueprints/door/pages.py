"""The door's pages. A script fills in a date's page from the list that the phone keeps."""

from datetime import timedelta

from flask import Blueprint, Response, current_app, render_template

from blueprints.layout import shop, shop_if_any
from gateways import clock
from models import ClassDate
from services.catalogue import dates as class_dates

blueprint = Blueprint("pages", __name__)

_MOST_OTHER_DATES = 20


@blueprint.get("")
def dates() -> str:
    if shop_if_any() is None:
        return render_template("door/dates.html", today=[], others=[])
    midnight = shop().midnight_before(clock.now())
    is_on, is_today = ClassDate.cancelled_at.is_(None), class_dates.on_day_from(midnight)
    # From yesterday, for a class that runs past midnight.
    others = ClassDate.starts_at >= midnight - timedelta(days=1), ~is_today
    return render_template(
        "door/dates.html",
        today=class_dates.availability(is_on, is_today),
        others=class_dates.availability(is_on, *others, most=_MOST_OTHER_DATES),
    )


@blueprint.get("/<ref>")
def date(ref: str) -> str:
    return render_template("door/date.html", date=class_dates.get(ref))


@blueprint.get("/app/offline")
def offline() -> str:
    """The page that the service worker shows for any door URL when there is no signal."""
    return render_template("door/date.html")


@blueprint.get("/app/worker.js")
def worker() -> Response:
    response = current_app.send_static_file("js/door/worker.js")
    response.headers["Service-Worker-Allowed"] = "/door"
    return response
