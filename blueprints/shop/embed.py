"""Prices, seats left and a timetable, for the script on the seller's own site."""

from flask import Blueprint, Response, jsonify, request

from blueprints import visitor
from blueprints.layout import shop
from blueprints.shop import price_notice, schedule
from blueprints.shop.schedule import link_from_elsewhere
from gateways import clock
from rules.language import gettext, language, ngettext, pgettext
from rules.money import show
from rules.placement import place
from rules.products import Interval, Product
from rules.regions import Price
from rules.wording import as_sentence
from services.catalogue import dates

blueprint = Blueprint("embed", __name__, url_prefix="/embed")
blueprint.before_request(schedule.speak_as_the_url_says)

_USUAL_ROWS, _MOST_ROWS = 10, 50


@blueprint.after_request
def _let_any_site_read(response: Response) -> Response:
    """This is safe, since the answers hold only public facts and the requests send no cookie."""
    response.access_control_allow_origin = "*"
    return response


@blueprint.get("/prices")
def prices() -> Response:
    who = visitor.browsing(shop())
    priced, notice, region = price_notice.on_a_page(shop(), who, shop().on_sale)
    buttons = {it.slug: _button(it, it.name, priced[it.slug]) for it in shop().on_sale}
    for product in shop().on_sale:
        for variant in product.variants_on_sale(clock.now())[1:]:
            key = f"{product.slug}/{variant.slug}"
            priced[key] = shop().first_price(product, region, variant)
            if not product.kind.has_dates:  # a seat's variant is chosen in the cart
                name = (
                    product.name if product.kind.is_money else f"{product.name} ({variant.label})"
                )
                buttons[key] = _button(product, name, priced[key], variant.slug)
    return jsonify(
        language=language(),
        prices={slug: show(price.amount, price.currency) for slug, price in priced.items()},
        standard={
            slug: show(price.standard, price.currency) if price.percent_off else ""
            for slug, price in priced.items()
        },
        buttons=buttons,
        notice={
            "headline": notice.headline,
            "cards": notice.cards,
            "sentence": notice.headline and as_sentence(notice.headline),
        },
        db_ip=visitor.is_placed_by_db_ip() and gettext("IP Geolocation by DB-IP"),
        seats={date.ref: date.left for date in dates.upcoming() if date.product in priced},
    )


@blueprint.get("/timetable")
def timetable() -> Response:
    listing = schedule.listing_asked_for()
    most = min(max(1, request.args.get("limit", _USUAL_ROWS, type=int)), _MOST_ROWS)
    shown = listing.soonest(most)
    region = place(shop(), visitor.browsing(shop())).region
    return jsonify(
        language=language(),
        dates=[_row(it, shop().first_price(shop().products[it.product], region)) for it in shown],
        empty=gettext("No dates are open for booking just now."),
        more={
            "text": gettext("See the whole schedule"),
            "url": link_from_elsewhere("schedule.page", **schedule.filters() if shown else {}),
        },
    )


def _button(
    product: Product, name: str, price: Price, variant: str | None = None
) -> dict[str, str]:
    values = {"name": name, "amount": show(price.amount, price.currency)}
    if product.interval is Interval.MONTH:
        text = gettext("Join %(name)s for %(amount)s a month", **values)
    elif product.interval:
        text = gettext("Join %(name)s for %(amount)s a year", **values)
    elif product.kind.has_dates:
        text = gettext("Book %(name)s for %(amount)s", **values)
    else:
        text = gettext("Buy %(name)s for %(amount)s", **values)
    return {
        "text": text,
        "url": link_from_elsewhere("cart.buy", name=product.slug, variant=variant),
    }


def _row(date: dates.Availability, price: Price) -> dict[str, object]:
    product, when = shop().products[date.product], shop().when(date.starts_at)
    amount = show(price.amount, price.currency)
    length = ngettext("%(num)d minute", "%(num)d minutes", product.minutes or 0)
    if date.left:
        seats = ngettext("%(num)d seat left", "%(num)d seats left", date.left)
        action, url = pgettext("verb", "Book"), link_from_elsewhere("cart.buy", name=date.ref)
    else:
        seats = gettext("Full for now") if date.held else gettext("Sold out")
        action = gettext("Join the waitlist")
        url = link_from_elsewhere("waitlist.join", ref=date.ref)
    return {
        "starts_at": date.starts_at.isoformat(),
        "when": when,
        "name": product.name,
        "details": " · ".join(filter(None, [length, date.particulars(shop())])),
        "price": gettext("%(price)s for the whole course", price=amount)
        if date.is_course
        else amount,
        "seats": seats,
        "link": {"text": action, "label": f"{action}: {product.name}, {when}", "url": url},
    }
