"""The schedule by week, and its calendar feed."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any

from flask import Blueprint, Response, render_template, request, url_for

from blueprints import visitor
from blueprints.languages import SWITCH, for_links, named
from blueprints.layout import shop
from blueprints.shop import price_notice
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.language import known_language, speak
from services.catalogue.listings import Listing
from services.context import absolute_url
from services.mail import calendars

blueprint = Blueprint("schedule", __name__)


@blueprint.get("/schedule")
def page() -> str:
    listing = listing_asked_for()
    starts_in: dict[str, list[datetime]] = defaultdict(list)  # only weeks with something on
    for start in listing.starts():
        monday = (day := shop().day_of(start)) - timedelta(days=day.weekday())
        starts_in[monday.isoformat()].append(start)
    weeks = list(starts_in)
    week = next(
        (each for each in weeks if each >= request.args.get("week", "")), weeks[-1] if weeks else ""
    )
    shown = listing.starting_at(starts_in.get(week, []))
    days = groupby(shown, lambda each: shop().day_of(each.starts_at))
    classes = [shop().products[slug] for slug in {each.product for each in shown}]
    prices, notice, _ = price_notice.on_a_page(shop(), visitor.browsing(shop()), classes)
    return render_template(
        "shop/schedule.html",
        listing=listing,
        is_filtered=bool(filters()),
        # A calendar app has no cookie, so the feed's URL names the language.
        feed_url=link_from_elsewhere("schedule.feed", **filters(), **{SWITCH: for_links()}),
        weeks=[date.fromisoformat(each) for each in weeks],
        index=weeks.index(week) if weeks else 0,
        days=[(day, list(on_it)) for day, on_it in days],
        prices=prices,
        notice=notice,
        cart=visitor.cart(),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )


@blueprint.get("/schedule.ics")
def feed() -> Response:
    speak_as_the_url_says()
    listing = listing_asked_for()
    name = [shop().name, listing.product.name if listing.product else "", listing.teacher]
    content = calendars.feed(
        " · ".join(filter(None, name)),
        listing.for_a_feed(),
        lambda date: link_from_elsewhere("pricing.product", slug=date.product.slug),
    )
    return Response(content, mimetype="text/calendar")


def filters() -> dict[str, str]:
    return {name: value for name in ("class", "teacher") if (value := request.args.get(name))}


def listing_asked_for() -> Listing:
    return Listing(shop(), request.args.get("class", ""), request.args.get("teacher", ""))


def speak_as_the_url_says() -> None:
    """For a calendar feed or an embed, whose language is in its URL and is not the browser's."""
    speak(shop().offered(known_language(request.args.get(SWITCH))))


def link_from_elsewhere(endpoint: str, /, **values: Any) -> str:
    """An absolute URL, for a feed or an embed.

    It names a language only if this request did, since following such a link changes the visitor's
    choice of language.
    """
    values.setdefault(SWITCH, named())
    return absolute_url(url_for(endpoint, **values))
