"""The pricing page, and each product's own."""

from collections import defaultdict
from collections.abc import Mapping
from math import ceil
from typing import Any

from flask import (
    Blueprint,
    g,
    get_template_attribute,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.layout import shop
from blueprints.shop import page_cache, price_notice
from models import ProductRow
from rules.campaigns import is_tag
from rules.catalogue import Catalogue, Named
from rules.errors import NotFound
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.money import to_major
from rules.placement import Whereabouts, place
from rules.products import Product
from rules.storefront import Picture
from services.catalogue import catalogue, dates, pictures
from services.context import absolute_url
from services.payments import explanations

blueprint = Blueprint("pricing", __name__)

_PRODUCTS_TO_A_PAGE, _DATES_OF_A_CLASS = 24, 4


@blueprint.app_template_global()
def small_width_of(picture: Picture) -> int:
    scale = min(1, pictures.SMALL / max(picture.width, picture.height))
    return max(1, round(picture.width * scale))


@blueprint.app_template_global()
def name_of(product: Named) -> str:
    """For a macro that is not given the shop."""
    return shop().name_of(product)


@blueprint.get("/")
def home() -> Response:
    return redirect(url_for(".page"))


@blueprint.get("/pricing")
def page() -> str:
    if code := request.args.get("code"):
        visitor.enter_code(code)
        visitor.save_cart()
    # This is the busiest page, so one statement reads its seats and checks the catalogue.
    shelf = _shelf_of(likely := catalogue.as_last_read() or shop())
    products, upcoming, number, last = shelf if likely is shop() else _shelf_of(shop())
    who = visitor.browsing(shop())

    def render(parts: Mapping[str, str]) -> str:
        return _render(
            "shop/pricing.html",
            upcoming,
            parts=parts,
            products=products,
            most_dates=_DATES_OF_A_CLASS,
            page_number=number,
            last_page=last,
        )

    asks_for_more = not all(map(is_tag, request.args))
    if asks_for_more or "viewing_as" in g or session.keys() & {"cart", "_flashes"}:
        return render(_parts_for(who, products))
    return page_cache.filled_in(render, upcoming, who, lambda: _parts_for(who, products))


def _shelf_of(listed: Catalogue) -> tuple[list[Product], list[dates.Availability], int, int]:
    """This page's products and their dates, its number, and that of the last page."""
    last = max(1, ceil(len(listed.on_sale) / _PRODUCTS_TO_A_PAGE))
    number = min(max(1, request.args.get("page", 1, type=int)), last)
    products = listed.on_sale[(number - 1) * _PRODUCTS_TO_A_PAGE : number * _PRODUCTS_TO_A_PAGE]
    classes = [each for each in products if each.kind.has_dates]
    # One more than is shown tells whether there are others.
    upcoming, edition = dates.next_of(classes, _DATES_OF_A_CLASS + 1)
    catalogue.take_as_checked(edition)
    return products, upcoming, number, last


def _parts_for(who: Whereabouts, products: list[Product]) -> dict[str, str]:
    """All that depends on where a visitor is."""
    prices, notice = price_notice.on_a_page(shop(), who, products)
    price_tag, price_choice, wrong_country, other_prices = (
        get_template_attribute("shop/_prices.html", name)
        for name in ("price_tag", "price_choice", "wrong_country", "other_prices")
    )
    region = place(shop(), who).region
    return {
        "notice": price_choice(notice, request.path),
        "wrong country": wrong_country(notice, request.path),
        **{f"price of {slug}": price_tag(price) for slug, price in prices.items()},
        **{f"choices of {it.slug}": other_prices(shop(), it, region) for it in products},
    }


@blueprint.get("/products/<slug>")
def product(slug: str) -> str:
    found = shop().products.get(slug)
    if found is None or not found.on_sale:
        raise NotFound("That is not on sale.")
    its_dates = dates.upcoming(ProductRow.slug == slug) if found.kind.has_dates else []
    prices, notice = price_notice.on_a_page(shop(), who := visitor.browsing(shop()), [found])
    return _render(
        "shop/product.html",
        its_dates,
        product=found,
        price=prices[slug],
        region=place(shop(), who).region,
        notice=notice,
        structured=_structured_data(found, its_dates),
    )


def _render(template: str, upcoming: list[dates.Availability], **values: Any) -> str:
    dates_of = defaultdict(list)
    for date in upcoming:
        dates_of[date.product].append(date)
    return render_template(
        template,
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
    image = product.pictures and pictures.path_to(product.pictures[0])
    return {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": product.name,
        "description": product.description,
        **({"image": absolute_url(image)} if image else {}),
        "offers": {
            "@type": "Offer",
            "url": url,
            "price": str(
                to_major(shop().first_price(product, shop().standard).amount, shop().currency)
            ),
            "priceCurrency": shop().currency,
            "availability": f"https://schema.org/{'InStock' if available else 'SoldOut'}",
        },
    }
