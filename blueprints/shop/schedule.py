"""The schedule by week."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from itertools import groupby

from flask import Blueprint, render_template, request

from blueprints import visitor
from blueprints.layout import shop
from blueprints.shop import price_notice
from models import ClassDate, ProductRow
from rules.items import MOST_SEATS_FOR_VISITORS
from services.catalogue import dates

blueprint = Blueprint("schedule", __name__)


@blueprint.get("/schedule")
def page() -> str:
    def day_of(moment: datetime) -> date:
        return moment.astimezone(shop().timezone).date()

    asked = request.args.get("class")
    slugs = [
        each.slug
        for each in shop().on_sale
        if each.kind.has_dates and asked in (None, "", each.slug)
    ]
    starts_in: dict[str, list[datetime]] = defaultdict(list)  # only weeks with something on
    for start in dates.starts_of(slugs):
        monday = (day := day_of(start)) - timedelta(days=day.weekday())
        starts_in[monday.isoformat()].append(start)
    weeks = list(starts_in)
    week = next(
        (each for each in weeks if each >= request.args.get("week", "")), weeks[-1] if weeks else ""
    )
    shown = []
    if starts := starts_in.get(week):
        in_week = ClassDate.starts_at.between(starts[0], starts[-1])
        shown = dates.upcoming(ProductRow.slug.in_(slugs), in_week)
    days = groupby(shown, lambda each: day_of(each.starts_at))
    classes = [shop().products[slug] for slug in {each.product for each in shown}]
    prices, notice = price_notice.on_a_page(shop(), visitor.browsing(shop()), classes)
    return render_template(
        "shop/schedule.html",
        weeks=[date.fromisoformat(each) for each in weeks],
        index=weeks.index(week) if weeks else 0,
        days=[(day, list(on_it)) for day, on_it in days],
        prices=prices,
        notice=notice,
        cart=visitor.cart(),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )
