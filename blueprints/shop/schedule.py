"""The schedule by week."""

from datetime import date, timedelta
from itertools import groupby

from flask import Blueprint, render_template, request

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.layout import shop
from rules.quote import MOST_SEATS_FOR_VISITORS
from services.shop import dates

blueprint = Blueprint("schedule", __name__)


@blueprint.get("/schedule")
def page() -> str:
    def day_of(each: dates.Availability) -> date:
        return each.starts_at.astimezone(shop().timezone).date()

    def monday_of(each: dates.Availability) -> str:
        return (day_of(each) - timedelta(days=day_of(each).weekday())).isoformat()

    wanted = {
        product.slug
        for product in shop().on_sale
        if request.args.get("class") in (None, "", product.slug)
    }
    upcoming = [each for each in dates.upcoming() if each.product in wanted]
    weeks = list(dict.fromkeys(map(monday_of, upcoming)))  # only those with something on
    week = next(
        (each for each in weeks if each >= request.args.get("week", "")), weeks[-1] if weeks else ""
    )
    days = groupby((each for each in upcoming if monday_of(each) == week), day_of)
    return render_template(
        "shop/schedule.html",
        weeks=[date.fromisoformat(each) for each in weeks],
        index=weeks.index(week) if weeks else 0,
        days=[(day, list(on_it)) for day, on_it in days],
        region=visitor.browsing_region(shop()),
        cart=CartCookie.load(),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )
