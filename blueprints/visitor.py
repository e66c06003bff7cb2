"""Who is asking: their country, their browser, their network and their cart."""

import hmac
import secrets
from datetime import timedelta

from flask import current_app, flash, g, request, session
from werkzeug.wrappers import Response

from gateways import visitors
from models import Order
from rules.catalogue import Catalogue, Region
from rules.codes import clean_code
from rules.countries import known_country
from rules.errors import Throttled
from services import sign_ins
from services.checkout import carts
from services.checkout.saved_cart import SavedCart
from services.context import context, settings
from services.limits import Asker
from services.orders import orders

OPT_OUT_COOKIE = "region_opt_out"
_OPT_OUT_LASTS = timedelta(days=30)


def country() -> str | None:
    if "viewing_as" in g:
        return known_country(g.viewing_as)
    if header := settings().country_header:
        return known_country(request.headers.get(header))
    return context().countries.country_of(request.remote_addr)


def is_placed_by_db_ip() -> bool:
    """Its licence asks for a link on each page that uses its data."""
    return not settings().country_header and context().countries.may_be_db_ips


def view_as(code: str) -> None:
    """Take this request to come from a country of our own choosing."""
    g.viewing_as = code


def opted_out() -> bool:
    return OPT_OUT_COOKIE in request.cookies and "previewing" not in g


def browsing_region(shop: Catalogue) -> Region:
    """For catalogue pages only. A mistaken crawler match must never decide a charge."""
    if "viewing_as" not in g and visitors.is_crawler(request.user_agent.string):
        return shop.standard
    return shop.region_for(country(), opted_out=opted_out(), chosen=chosen_region())


def home_region(shop: Catalogue) -> Region:
    """The region that they would have without the opt-out cookie."""
    return shop.region_for(country(), chosen=chosen_region())


def unchecked_prices(shop: Catalogue) -> str:
    """What the opt-out cookie leads to. A region chosen by hand gives way to the visitor's own."""
    region = shop.region_for(country(), opted_out=True)
    return "standard prices" if region is shop.standard else f"prices for {region.name}"


def chosen_region() -> str | None:
    return None if "previewing" in g else session.get("region")


def signed_in_email() -> str | None:
    signed_in = sign_ins.find(session["buyer"]) if "buyer" in session else None
    return signed_in.email if signed_in else None


def opt_out(response: Response) -> Response:
    response.set_cookie(
        OPT_OUT_COOKIE, "1", _OPT_OUT_LASTS, secure=settings().https, samesite="Lax"
    )
    return response


def opt_in(response: Response) -> Response:
    response.delete_cookie(OPT_OUT_COOKIE, secure=settings().https, samesite="Lax")
    return response


def known_browser() -> str | None:
    return session.get("browser")


def browser() -> str:
    session.permanent = True
    return str(session.setdefault("browser", secrets.token_urlsafe(16)))


def asker() -> Asker:
    return Asker(browser(), network_digest())


def network_digest() -> str:
    """Tells networks apart without storing anyone's address."""
    network = visitors.network_of(request.remote_addr)
    return hmac.new(
        current_app.config["SECRET_KEY"].encode(), network.encode(), "sha256"
    ).hexdigest()


def order_with(token: str) -> Order | None:
    """Read once for the whole request, though both its page and the cart may ask."""
    known: dict[str, Order | None] = g.setdefault("orders", {})
    if token not in known:
        known[token] = orders.with_token(token)
    return known[token]


def cart() -> SavedCart:
    if "cart" not in g:
        known = "cart" in session and known_browser()
        g.cart = carts.load(known, order_with) if known else SavedCart()
    found: SavedCart = g.cart
    return found


def save_cart() -> None:
    # The cookie is sent again only when it must be, or a slow answer could undo a later one's.
    if not (session.get("cart") is True and known_browser()):
        session["cart"] = True
        browser()
    carts.save(session["browser"], cart())


def enter_code(text: str) -> None:
    """The only way that a typed code gets into their cart."""
    if clean_code(text) != cart().code:
        try:
            cart().code = carts.checked_code(text, asker())
        except Throttled as error:
            flash(f"We could not check that code. {error}")
