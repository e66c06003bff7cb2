"""The sitemap, robots.txt, and each public page's canonical URL."""

from urllib.parse import urlencode

from flask import Blueprint, Response, render_template, url_for

from blueprints.languages import SWITCH, named
from blueprints.layout import shop
from blueprints.shop import structured_data
from services.context import absolute_url

blueprint = Blueprint("search_engines", __name__)
blueprint.add_app_template_global(structured_data.of_shop, "shop_data")
blueprint.add_app_template_global(structured_data.of_product, "product_data")
blueprint.add_app_template_global(structured_data.of_dates, "events_data")

# Buyers' private pages are not here: a crawler must read one to see that it says noindex.
_NOT_FOR_CRAWLERS = ("/staff", "/door", "/api/", "/buy/")


@blueprint.get("/robots.txt")
def robots() -> Response:
    lines = [
        "User-agent: *",
        *(f"Disallow: {path}" for path in _NOT_FOR_CRAWLERS),
        f"Sitemap: {absolute_url(url_for('.sitemap'))}",
    ]
    return Response("\n".join(lines) + "\n", mimetype="text/plain")


@blueprint.get("/sitemap.xml")
def sitemap() -> Response:
    paths = [url_for("pricing.page")]
    if any(product.kind.has_dates for product in shop().on_sale):
        paths.append(url_for("schedule.page"))
    paths += [url_for("pricing.product", slug=product.slug) for product in shop().on_sale]
    paths += [url_for("pages.page", slug=it.slug) for it in shop().pages.values() if it.published]
    return Response(render_template("shop/sitemap.xml", paths=paths), mimetype="application/xml")


@blueprint.app_template_global()
def in_each_language(path: str) -> dict[str, str]:
    """A page's URLs by hreflang, or nothing in a shop of one language.

    The plain URL follows the browser, so it is the default.
    """
    if len(codes := shop().offered_languages) == 1:
        return {}
    url = absolute_url(path) + ("&" if "?" in path else "?")
    return {"x-default": absolute_url(path)} | {it: url + urlencode({SWITCH: it}) for it in codes}


@blueprint.app_template_global()
def canonical_url(path: str) -> str:
    """The only part of the request's query that it keeps is the language."""
    return in_each_language(path).get(named() or "") or absolute_url(path)
