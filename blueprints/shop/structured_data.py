"""What search engines are told, in schema.org's words.

Prices are always standard, whoever asks, since those are what a crawler is shown.
"""

from collections.abc import Sequence
from typing import Any

from flask import url_for

from gateways import clock
from rules.catalogue import Catalogue
from rules.clashes import is_online
from rules.markdown import as_text, summary
from rules.money import to_major
from rules.products import Product
from rules.storefront import Picture
from services.catalogue import pictures
from services.catalogue.dates import Availability
from services.context import absolute_url
from services.grants import stock

Thing = dict[str, Any]

_MOST_EVENTS = 100
_SCHEMA = "https://schema.org"
_CONTEXT = {"@context": _SCHEMA}


def of_shop(shop: Catalogue) -> Thing:
    brand = shop.brand
    return _CONTEXT | _thing(
        "Organization",
        name=shop.name,
        url=_home(),
        description=summary(brand.introduction),
        logo=_url_of(brand.logo or brand.icon),
        image=_url_of(brand.picture),
        email=brand.email,
        telephone=brand.phone,
        address=shop.brand.postal_line,
    )


def of_product(shop: Catalogue, product: Product, its_dates: Sequence[Availability]) -> Thing:
    if product.kind.has_dates:
        is_available = any(date.left for date in its_dates)
    else:
        is_available = not all(map(stock.is_sold_out, product.variants_on_sale(clock.now())))
    return _CONTEXT | _thing(
        "Product",
        name=product.name,
        description=as_text(product.description),
        image=_cover(product),
        sku=product.slug,
        brand=_thing("Brand", name=shop.name),
        offers=_offer(shop, product, is_available),
    )


def of_dates(shop: Catalogue, dates: Sequence[Availability]) -> list[Thing]:
    return [_CONTEXT | _event(shop, date) for date in dates[:_MOST_EVENTS]]


def _event(shop: Catalogue, date: Availability) -> Thing:
    product, venue, teacher = shop.products[date.product], date.where(shop), date.who(shop)
    mode, location = "Offline", _place(shop, venue)
    if is_online(venue):  # the link that joins it is only for its buyers
        mode, location = "Online", _thing("VirtualLocation", url=_page_of(product))
    return _thing(
        "Event",
        name=product.name,
        description=summary(product.description),
        image=_cover(product),
        url=f"{_page_of(product)}#{date.ref}",
        startDate=date.starts_at.astimezone(shop.timezone).isoformat(),
        endDate=date.ends_at(shop).astimezone(shop.timezone).isoformat(),
        eventStatus=f"{_SCHEMA}/EventScheduled",
        eventAttendanceMode=f"{_SCHEMA}/{mode}EventAttendanceMode",
        location=location,
        performer=teacher and _thing("Person", name=teacher),
        organizer=_thing("Organization", name=shop.name, url=_home()),
        offers=_offer(shop, product, date.left > 0),
    )


def _place(shop: Catalogue, venue: str) -> Thing:
    """A venue with a comma is taken to be a postal address, and any other to be at the shop's."""
    address = venue if "," in venue else shop.brand.postal_line or venue
    return _thing("Place", name=venue or shop.name, address=address)


def _offer(shop: Catalogue, product: Product, is_available: bool) -> Thing:
    return _thing(
        "Offer",
        url=_page_of(product),
        price=str(to_major(shop.first_price(product, shop.standard).amount, shop.currency)),
        priceCurrency=shop.currency,
        availability=f"{_SCHEMA}/{'InStock' if is_available else 'SoldOut'}",
    )


def _thing(kind: str, **facts: object) -> Thing:
    return {"@type": kind, **{name: fact for name, fact in facts.items() if fact}}


def _cover(product: Product) -> str:
    return _url_of(product.pictures[0] if product.pictures else None)


def _url_of(picture: Picture | None) -> str:
    return absolute_url(pictures.path_to(picture)) if picture else ""


def _page_of(product: Product) -> str:
    return absolute_url(url_for("pricing.product", slug=product.slug))


def _home() -> str:
    return absolute_url(url_for("pricing.page"))
