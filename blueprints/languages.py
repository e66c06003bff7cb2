"""The language of a buyer's request: the one they chose, else the order's, else the browser's."""

from datetime import timedelta

from flask import Flask, Response, g, request

from rules.catalogue import Catalogue
from rules.language import known_language, speak, spoken
from services.catalogue import catalogue
from services.context import settings

SWITCH = "lang"  # in the query of any page
_COOKIE, _COOKIE_LASTS = "language", timedelta(days=365)
_NOT_FOR_BUYERS = ("/staff", "/door", "/api/", "/webhooks/", "/metrics", "/health", "/static/")


def install(app: Flask) -> None:
    app.before_request(_guess)
    app.after_request(_remember_the_switch)
    app.teardown_request(lambda _error: speak(None))


def choose(shop: Catalogue | None) -> None:
    if not (shop and _is_for_buyers()):
        return
    if not shop.is_multilingual:
        speak(shop.language)
    else:
        browsers = (tag for tag, quality in request.accept_languages[:20] if quality)
        wanted = map(known_language, [*_switched_to(), g.get("remembered_language"), *browsers])
        speak(next((code for code in wanted if code in shop.offered_languages), shop.language))


def follow(code: str | None) -> None:
    """Prefer this language to the browser's, on the page of an order or anything else with one."""
    g.remembered_language = code
    choose(catalogue.current_if_any())


def named() -> str | None:
    """The language that this request's URL asks for, if the shop has a choice and offers it."""
    code = known_language(request.args.get(SWITCH))
    shop = catalogue.as_last_read() if code and _is_for_buyers() else None
    return code if shop and shop.is_multilingual and code in shop.offered_languages else None


def for_links() -> str | None:
    """The language to name in a link that must keep it, or None if the shop has only one."""
    return spoken() if catalogue.current().is_multilingual else None


def _is_for_buyers() -> bool:
    return not request.path.startswith(_NOT_FOR_BUYERS)


def _switched_to() -> list[str | None]:
    return [request.args.get(SWITCH), request.cookies.get(_COOKIE)]


def _guess() -> None:
    """Choose from the cached catalogue, so that even a database outage is told in their language.

    The choice is made again when the catalogue is read, since its languages may have changed.
    """
    if _is_for_buyers():
        choose(catalogue.as_last_read())
        catalogue.when_read(choose)


def _remember_the_switch(response: Response) -> Response:
    if response.mimetype == "text/html" and (code := named()):  # and not a feed or an embed
        response.set_cookie(
            _COOKIE, code, _COOKIE_LASTS, secure=settings().https, httponly=True, samesite="Lax"
        )
    return response
