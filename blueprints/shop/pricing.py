"""The pricing page, and the choice between regional and standard prices."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, send_file, session, url_for
from flask_wtf.csrf import generate_csrf
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.layout import shop
from models import ProductRow
from rules.catalogue import Product
from rules.errors import NotFound
from rules.money import to_major
from rules.quote import MOST_SEATS_FOR_VISITORS
from rules.return_urls import is_local_path
from services.catalogue import dates, files
from services.context import absolute_url, context
from services.payments import explanations

blueprint = Blueprint("pricing", __name__)

_PRODUCTS_TO_A_PAGE, _DATES_OF_A_CLASS = 24, 4
_MOST_PAGES_KEPT = 40
_TOKEN_GOES_HERE = secrets.token_hex()
_IMAGE_SECONDS = 365 * 86400  # a new image has a new name


@blueprint.get("/")
def home() -> Response:
    return redirect(url_for(".page"))


@blueprint.get("/pricing")
def page() -> str:
    if code := request.args.get("code"):
        visitor.enter_code(code)
        visitor.save_cart()
    last = max(1, ceil(len(shop().on_sale) / _PRODUCTS_TO_A_PAGE))
    number = min(max(1, request.args.get("page", 1, type=int)), last)
    products = shop().on_sale[(number - 1) * _PRODUCTS_TO_A_PAGE : number * _PRODUCTS_TO_A_PAGE]
    # One more than is shown tells whether there are others.
    upcoming = dates.next_of(
        [each for each in products if each.kind.has_dates], _DATES_OF_A_CLASS + 1
    )
    render = partial(
        _render,
        "shop/pricing.html",
        upcoming,
        products=products,
        most_dates=_DATES_OF_A_CLASS,
        page_number=number,
        last_page=last,
    )
    if request.args or "viewing_as" in g or session.keys() & {"cart", "_flashes"}:
        return render()
    return _for_anyone(upcoming, render).replace(_TOKEN_GOES_HERE, generate_csrf())


def _for_anyone(upcoming: list[dates.Availability], render: Callable[[], str]) -> str:
    """The page as last rendered for such a visitor, unless anything on it has changed since."""
    chosen = visitor.chosen_region() if visitor.chosen_region() in shop().choosable else None
    regions = visitor.browsing_region(shop()).slug, visitor.home_region(shop()).slug
    kind = (*regions, chosen, visitor.opted_out(), chosen and visitor.unchecked_prices(shop()))
    catalogue, seats, rendered = context().pricing_pages
    if catalogue is not shop() or seats != upcoming or len(rendered) > _MOST_PAGES_KEPT:
        context().pricing_pages = (shop(), upcoming, rendered := {})
    if kind not in rendered:
        g.csrf_token = _TOKEN_GOES_HERE  # where Flask-WTF keeps a request's token
        rendered[kind] = render()
        del g.csrf_token
    return rendered[kind]


@blueprint.get("/products/<slug>")
def product(slug: str) -> str:
    found = shop().products.get(slug)
    if found is None or not found.on_sale:
        raise NotFound("That is not on sale.")
    its_dates = dates.upcoming(ProductRow.slug == slug) if found.kind.has_dates else []
    return _render(
        "shop/product.html", its_dates, product=found, structured=_structured_data(found, its_dates)
    )


@blueprint.get("/products/<slug>/<image>")
def product_image(slug: str, image: str) -> Response:
    if slug not in shop().products or shop().products[slug].image != image:
        raise NotFound("There is no such image.")
    return send_file(files.path_of(image), max_age=_IMAGE_SECONDS)


def _render(template: str, upcoming: list[dates.Availability], **values: Any) -> str:
    dates_of = defaultdict(list)
    for date in upcoming:
        dates_of[date.product].append(date)
    region = visitor.browsing_region(shop())
    return render_template(
        template,
        region=region,
        dates_of=dates_of,
        cart=visitor.cart(),
        explain=explanations,
        most_seats=MOST_SEATS_FOR_VISITORS,
        **values,
    )


def _structured_data(product: Product, its_dates: list[dates.Availability]) -> dict[str, Any]:
    """Always at standard prices, which are what a crawler is shown."""
    url = absolute_url(url_for(".product", slug=product.slug))
    available = not product.kind.has_dates or any(date.left for date in its_dates)
    image = product.image and url_for(".product_image", slug=product.slug, image=product.image)
    return {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": product.name,
        "description": product.description,
        **({"image": absolute_url(image)} if image else {}),
        "offers": {
            "@type": "Offer",
            "url": url,
            "price": str(to_major(product.price, shop().currency)),
            "priceCurrency": shop().currency,
            "availability": f"https://schema.org/{'InStock' if available else 'SoldOut'}",
        },
    }


@blueprint.post("/pricing/region")
def choose_prices() -> Response:
    back = request.form.get("back", "")
    if "region" in request.form:
        session["region"] = request.form["region"][:80]
    return with_chosen_prices(redirect(back if is_local_path(back) else url_for(".page"), 303))


def with_chosen_prices(response: Response) -> Response:
    standard = request.form.get("prices") == "standard"
    return visitor.opt_out(response) if standard else visitor.opt_in(response)
