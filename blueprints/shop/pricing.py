"""The pricing page, which is the shop's home, and each product's own."""

from collections.abc import Mapping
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

from blueprints import languages, visitor
from blueprints.layout import shop
from blueprints.memo import kept
from blueprints.shop import page_cache, price_notice, shelves, template_helpers
from gateways import clock
from models import ProductRow
from rules.campaigns import is_tag
from rules.errors import NotFound
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.language import gettext
from rules.placement import Whereabouts
from services.catalogue import catalogue, dates
from services.grants import stock
from services.payments import explanations

blueprint = Blueprint("pricing", __name__)
blueprint.register_blueprint(template_helpers.blueprint)


@blueprint.get("/")
def home() -> Response:
    return redirect(url_for(".page"))


@blueprint.get("/pricing")
def page() -> str:
    if code := request.args.get("code"):
        visitor.enter_code(code)
        visitor.save_cart()
    # This is the busiest page, so one statement reads its seats and checks the catalogue.
    number = request.args.get("page", 1, type=int)
    shown = shelves.read(likely := catalogue.as_last_read() or shop(), number)
    if likely is not shop():
        shown = shelves.read(shop(), number)
    who = visitor.browsing(shop())
    # Counted once a minute. Meanwhile a product's page and the cart know at once.
    sold_out = kept("sold out", clock.now().timestamp() // 60, stock.sold_out_for_good)

    def render(parts: Mapping[str, str]) -> str:
        return _render("shop/pricing.html", parts=parts, shelves=shown)

    switch = (languages.SWITCH, languages.named())
    asks_for_more = not all(is_tag(each[0]) or each == switch for each in request.args.items())
    if asks_for_more or "viewing_as" in g or session.keys() & {"cart", "_flashes"}:
        return render(_parts_for(who, shown, sold_out))
    return page_cache.filled_in(
        render, shown, (who, sold_out), lambda: _parts_for(who, shown, sold_out)
    )


def _parts_for(
    who: Whereabouts, shown: shelves.Shelves, sold_out: frozenset[int | None]
) -> dict[str, str]:
    """All that depends on where a visitor is."""
    products = [shop().products[slug] for slug in dict.fromkeys([*shown.listed, *shown.soon])]
    prices, notice, region = price_notice.on_a_page(shop(), who, products)
    price_tag, price_choice, wrong_country, other_prices = (
        get_template_attribute("shop/_prices.html", name)
        for name in ("price_tag", "price_choice", "wrong_country", "other_prices")
    )
    with_choices = [each for each in products if len(each.variants) > 1]
    return {
        "notice": price_choice(notice, request.path),
        "wrong country": wrong_country(notice, request.path),
        **{f"price of {slug}": price_tag(price) for slug, price in prices.items()},
        **{f"seat in {slug}": price_tag(prices[slug], "amount") for slug in shown.soon},
        **{
            f"choices of {it.slug}": other_prices(shop(), it, region, sold_out=sold_out)
            for it in with_choices
        },
    }


@blueprint.get("/products/<slug>")
def product(slug: str) -> str:
    found = shop().products.get(slug)
    if found is None or not found.on_sale:
        raise NotFound(gettext("That is not on sale."))
    its_dates = dates.upcoming(ProductRow.slug == slug) if found.kind.has_dates else []
    prices, notice, region = price_notice.on_a_page(shop(), visitor.browsing(shop()), [found])
    return _render(
        "shop/product.html",
        product=found,
        its_dates=its_dates,
        price=prices[slug],
        region=region,
        notice=notice,
    )


def _render(template: str, **values: Any) -> str:
    return render_template(
        template,
        cart=visitor.cart(),
        explain=explanations,
        most_seats=MOST_SEATS_FOR_VISITORS,
        **values,
    )
