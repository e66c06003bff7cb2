"""The pricing page, and the choice between regional and standard prices."""

import secrets
from collections import defaultdict
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, send_file, session, url_for
from flask_wtf.csrf import generate_csrf
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.layout import shop
from rules.catalogue import Product
from rules.errors import NotFound
from rules.money import to_major
from rules.quote import MOST_SEATS_FOR_VISITORS
from rules.return_urls import is_local_path
from services.context import absolute_url, context
from services.sale import explanations
from services.shop import dates, files

blueprint = Blueprint("pricing", __name__)

_TOKEN_GOES_HERE = secrets.token_hex()
_IMAGE_SECONDS = 365 * 86400  # a new image has a new name


@blueprint.get("/")
def home() -> Response:
    return redirect(url_for(".page"))


@blueprint.get("/pricing")
def page() -> str:
    if code := request.args.get("code"):
        cart = CartCookie.load()
        cart.enter_code(code)
        cart.save()
    if request.args or "viewing_as" in g or session.keys() & {"cart", "_flashes"}:
        return _render("shop/pricing.html", dates.upcoming())
    return _for_anyone(dates.upcoming()).replace(_TOKEN_GOES_HERE, generate_csrf())


def _for_anyone(upcoming: list[dates.Availability]) -> str:
    """The page as last rendered for such a visitor, unless anything on it has changed since."""
    chosen = visitor.chosen_region() if visitor.chosen_region() in shop().choosable else None
    regions = visitor.browsing_region(shop()).slug, visitor.home_region(shop()).slug
    kind = (*regions, chosen, visitor.opted_out(), chosen and visitor.unchecked_prices(shop()))
    rendered = context().pricing_pages
    catalogue, seats, html = rendered.get(kind, (None, None, ""))
    if catalogue is not shop() or seats != upcoming:
        g.csrf_token = _TOKEN_GOES_HERE  # where Flask-WTF keeps a request's token
        html = _render("shop/pricing.html", upcoming)
        del g.csrf_token
        rendered[kind] = (shop(), upcoming, html)
    return html


@blueprint.get("/products/<slug>")
def product(slug: str) -> str:
    found = shop().products.get(slug)
    if found is None or not found.on_sale:
        raise NotFound("That is not on sale.")
    its_dates = [date for date in dates.upcoming() if date.product == slug]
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
        cart=CartCookie.load(),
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
    response = redirect(back if is_local_path(back) else url_for(".page"), 303)
    if "region" in request.form:
        session["region"] = request.form["region"][:80]
    standard = request.form.get("prices") == "standard"
    return visitor.opt_out(response) if standard else visitor.opt_in(response)
