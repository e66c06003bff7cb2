"""Who is asking: their country, their browser, their network and their cart."""

import hmac
import secrets
from datetime import timedelta

from flask import current_app, flash, g, request, session
from werkzeug.wrappers import Response

from gateways import visitors
from models import Order
from rules.catalogue import Catalogue
from rules.codes import clean_code
from rules.countries import known_country
from rules.errors import Throttled
from rules.language import gettext
from rules.placement import Whereabouts
from services import sign_ins, visits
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
    """Whether countries come from DB-IP, whose licence asks for a link on pages that use them."""
    return not settings().country_header and context().countries.may_be_db_ips


def view_as(code: str) -> None:
    """Take this request to come from a country of our own choosing."""
    g.viewing_as = code


def whereabouts() -> Whereabouts:
    if "whereabouts" not in g:
        card_from, was_seen = session.get("card", (None, False))
        g.whereabouts = (
            Whereabouts(country())
            if "previewing" in g
            else Whereabouts(country(), OPT_OUT_COOKIE in request.cookies, card_from, was_seen)
        )
    found: Whereabouts = g.whereabouts
    return found


def browsing(shop: Catalogue) -> Whereabouts:
    """Their whereabouts for a page that shows prices, which also counts them as a visitor.

    A crawler gets standard prices. A cart is never priced by this, since a person could be mistaken
    for a crawler.
    """
    agent = request.headers.get("User-Agent", "")
    if "viewing_as" not in g and visitors.is_crawler(agent):
        return Whereabouts()
    if "previewing" not in g:
        who = f"{visitors.network_of(request.remote_addr)} {agent}"
        visits.count(shop, whereabouts().country, who)
    return whereabouts()


def name_card(country: str | None, *, was_seen: bool = False) -> None:
    session.permanent = True
    session["card"] = country, was_seen


def signed_in_email() -> str | None:
    known: dict[str, str | None] = g.setdefault("buyers", {})
    if (secret := session.get("buyer")) and secret not in known:
        known[secret] = found.email if (found := sign_ins.find(secret)) else None
    return known.get(secret or "")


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
    """Tells networks apart without storing anyone's IP address."""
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
    # The cookie is set only if it must change, or a slow response could overwrite a newer cookie.
    if not (session.get("cart") is True and known_browser()):
        session["cart"] = True
        browser()
    carts.save(session["browser"], cart())


def enter_code(text: str) -> None:
    """The only way that a typed code gets into their cart."""
    if clean_code(text) != cart().code:
        try:
            carts.enter_code(cart(), text, asker())
        except Throttled as error:
            flash(gettext("We could not check that code. %(reason)s", reason=error))
