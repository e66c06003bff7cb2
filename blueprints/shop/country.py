"""A visitor's choice of prices: standard ones, or those of their card's country."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.layout import shop
from rules.countries import in_sentence, known_country
from rules.language import gettext
from rules.placement import Whereabouts, place
from rules.return_urls import is_local_path

blueprint = Blueprint("country", __name__, url_prefix="/pricing")


@blueprint.post("/region")
def choose_prices() -> Response:
    who = visitor.whereabouts()
    # "Try another card" is for the price of the order that was refused.
    if who.card_was_seen and request.form.get("priced_for", who.card_from) != who.card_from:
        visitor.name_card(None)
    return with_chosen_prices(redirect(_back(), 303))


def with_chosen_prices(response: Response) -> Response:
    standard = request.form.get("prices") == "standard"
    return visitor.opt_out(response) if standard else visitor.opt_in(response)


@blueprint.get("/country")
def page() -> str:
    return render_template("shop/country.html", who=visitor.whereabouts(), back=_back())


@blueprint.post("/country")
def name_country() -> Response:
    named, before = known_country(request.form.get("card_from")), visitor.whereabouts()
    was_seen = before.card_was_seen and named == before.card_from
    visitor.name_card(named, was_seen=was_seen)
    placed = place(shop(), Whereabouts(before.country, False, named, was_seen))
    if named and placed.region is not shop().region_for(named):
        said = gettext(
            "A card from %(country)s can pay the prices that you see now.",
            country=in_sentence(named),
        )
        flash(said, "done")
    return visitor.opt_in(redirect(_back(), 303))


def _back() -> str:
    back = request.values.get("back", "")
    return back if is_local_path(back) else url_for("pricing.page")
