"""The owner's own pages, such as the terms: as they are, and as an order accepted them."""

from flask import Blueprint, render_template

from blueprints.layout import shop
from blueprints.shop.consent import boxes_for_order
from blueprints.shop.orders import order_at
from rules import consent
from rules.errors import NotFound
from rules.language import gettext
from services.orders import consents

blueprint = Blueprint("pages", __name__)
blueprint.add_app_template_global(boxes_for_order, "consent_to_give")
blueprint.add_app_template_global(consents.confirmed, "consent_given")


@blueprint.get("/pages/<slug>")
def page(slug: str) -> str:
    found = shop().pages.get(slug)
    if not (found and found.published):
        raise NotFound(gettext("There is no such page."))
    written_in = consent.language_of(shop(), found)
    return render_template("shop/page.html", page=found, written_in=written_in)


@blueprint.get("/orders/<token>/accepted/<slug>")
def accepted(token: str, slug: str) -> str:
    order = order_at(token)
    given = next((it for it in order.consents if it.is_of_a_page and it.subject == slug), None)
    if given is None:
        raise NotFound(gettext("There is no such page."))
    body = consents.body_of(given)
    return render_template("shop/accepted.html", order=order, given=given, body=body)
