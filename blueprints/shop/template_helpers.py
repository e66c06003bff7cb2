"""What the macros that draw products need, beyond what every template has."""

from babel.units import format_unit
from flask import Blueprint
from jinja2.filters import do_filesizeformat

from blueprints.layout import shop
from rules.catalogue import Named
from rules.language import ENGLISH, language, locale_of
from rules.storefront import Picture
from services.catalogue import pictures

blueprint = Blueprint("template_helpers", __name__)

_UNITS = {"gigabyte": 10**9, "megabyte": 10**6, "kilobyte": 10**3}


@blueprint.app_template_global()
def small_width_of(picture: Picture) -> int:
    scale = min(1, pictures.SMALL / max(picture.width, picture.height))
    return max(1, round(picture.width * scale))


@blueprint.app_template_global()
def name_of(product: Named) -> str:
    """A product's translated name, for macros, which cannot see `shop`."""
    return shop().name_of(product)


@blueprint.app_template_filter()
def file_size(size: int) -> str:
    """2.5 MB, or 2,5 Mo."""
    if language() == ENGLISH:
        return do_filesizeformat(size)
    unit, bytes_in_it = next((each for each in _UNITS.items() if size >= each[1]), ("byte", 1))
    number = round(size / bytes_in_it, 1)
    return format_unit(number, f"digital-{unit}", "short", locale=locale_of(language()))
