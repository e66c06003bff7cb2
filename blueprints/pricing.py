"""The pricing page, and the choice between regional and standard prices."""

from collections import defaultdict

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.layout import shop
from rules.quote import MOST_SEATS_FOR_VISITORS
from rules.return_urls import is_local_path
from services import dates

blueprint = Blueprint("pricing", __name__)


@blueprint.get("/")
def home() -> Response:
    return redirect(url_for(".page"))


@blueprint.get("/pricing")
def page() -> str:
    dates_of = defaultdict(list)
    region = visitor.browsing_region(shop())
    for date in dates.upcoming():
        dates_of[date.product].append(date)
    return render_template(
        "shop/pricing.html",
        region=region,
        dates_of=dates_of,
        cart=CartCookie.load(),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )


@blueprint.post("/pricing/region")
def choose_prices() -> Response:
    back = request.form.get("back", "")
    response = redirect(back if is_local_path(back) else url_for(".page"), 303)
    standard = request.form.get("prices") == "standard"
    return visitor.opt_out(response) if standard else visitor.opt_in(response)
