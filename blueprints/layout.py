"""What every template can use."""

from typing import Any

from flask import Blueprint, g, request
from flask.blueprints import BlueprintSetupState
from jinja2 import StrictUndefined

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from rules import countries, methods, money, text
from rules.catalogue import Catalogue
from services import catalogue

blueprint = Blueprint("layout", __name__)


def shop() -> Catalogue:
    """The catalogue, read once for the whole page."""
    if "shop" not in g:
        g.shop = catalogue.current()
    found: Catalogue = g.shop
    return found


@blueprint.record_once
def _prepare_templates(state: BlueprintSetupState) -> None:
    jinja = state.app.jinja_env
    jinja.undefined, jinja.trim_blocks = StrictUndefined, True
    jinja.filters.update(
        money=money.show,
        any_of=countries.any_of,
        method_label=methods.method_label,
        counted=text.count,
    )
    jinja.globals.update(visitor=visitor, countries=countries.COUNTRIES)


@blueprint.app_context_processor
def _for_the_base_layout() -> dict[str, Any]:
    if "shop" not in g and not g.get("database_failed") and (found := catalogue.current_if_any()):
        g.shop = found
    return {
        "shop": g.get("shop"),
        "cart_size": lambda: CartCookie.load().size,
        "card_was_refused": request.args.get("card_check") == "refused",
    }
