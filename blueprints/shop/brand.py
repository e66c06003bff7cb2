"""The style sheet and the icon that are made from the brand's colour.

Each is made from its URL alone, so it reads no database and browsers can cache it for a year. They
are under /static/, because the door caches that for use with no signal.
"""

import re
from functools import lru_cache

from flask import Blueprint, Response, current_app, request, url_for
from werkzeug.exceptions import NotFound

from blueprints.forms import version_of
from blueprints.guards import YEAR_SECONDS
from rules.catalogue import Catalogue
from rules.colours import palette
from rules.language import spoken
from services.catalogue import catalogue

blueprint = Blueprint("brand", __name__, url_prefix="/static/brand")
# For the pages that are shown when the database has failed.
blueprint.add_app_template_global(catalogue.as_last_read, "shop_as_last_read")

_CACHE_FOR_A_YEAR = f"public, max-age={YEAR_SECONDS}, immutable"


@blueprint.get("/<digits>-<version>.css")
def style_sheet(digits: str, version: str) -> Response:
    return _cached_for_a_year(_sheet(_colour_of(digits)), "text/css")


@blueprint.get("/<digits>.svg")
def icon(digits: str) -> Response:
    # This avoids `render_template`, whose context processors read the database.
    drawing = current_app.jinja_env.get_template("initial.svg").render(
        colours=palette(_colour_of(digits)), initial=_initial_of(request.args.get("initial", ""))
    )
    return _cached_for_a_year(drawing, "image/svg+xml")


@blueprint.app_template_global()
def style_sheet_url(colour: str) -> str:
    """The URL has a version, since a later release may derive other shades from the same colour."""
    return url_for("brand.style_sheet", digits=colour[1:], version=version_of(_sheet(colour)))


@blueprint.app_template_global()
def initial_url(name: str, colour: str) -> str:
    digits = (colour or palette("").button)[1:]
    return url_for("brand.icon", digits=digits, initial=_initial_of(name))


@blueprint.app_template_global()
def languages_to_choose_from(shop: Catalogue | None) -> list[str]:
    """Empty on staff's pages, which are always in English."""
    return shop.offered_languages if shop and spoken() and shop.is_multilingual else []


@blueprint.app_template_filter()
def dialled(phone: str) -> str:
    """What to dial, or nothing if it has words or is several numbers. +44 (0)20 is +4420."""
    number = re.sub(r"[\s()./-]", "", phone.replace("(0)", "") if phone[:1] == "+" else phone)
    return number if re.fullmatch(r"\+?[0-9]{3,15}", number) else ""


def colour_rule(selector: str, colour: str, *, dark: bool) -> str:
    colours = vars(palette(colour, dark)).items()
    properties = " ".join(f"--{name.replace('_', '-')}: {value};" for name, value in colours)
    return f"{selector} {{ {properties} }}"


@lru_cache(maxsize=8)
def _sheet(colour: str) -> str:
    """For screens only, so that printing stays black on white."""
    light, dark = (colour_rule(":root", colour, dark=it) for it in (False, True))
    return (
        f"@media screen {{ {light} }}\n"
        f"@media screen and (prefers-color-scheme: dark) {{ {dark} }}\n"
    )


def _colour_of(digits: str) -> str:
    if not re.fullmatch("[0-9a-f]{6}", digits):
        raise NotFound
    return f"#{digits}"


def _initial_of(name: str) -> str:
    return next((letter.upper()[0] for letter in name if letter.isalnum()), "")


def _cached_for_a_year(text: str, mimetype: str) -> Response:
    return Response(text, mimetype=mimetype, headers={"Cache-Control": _CACHE_FOR_A_YEAR})
