"""The week's calendar, with its clashes."""

from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta

from flask import Blueprint, render_template, request
from werkzeug.wrappers import Response

from blueprints.layout import shop
from blueprints.staff.access import actor, back
from gateways import clock
from models import ClassDate
from rules.clashes import Clash, Need, Overlap
from rules.errors import Invalid
from rules.text import one_line
from services.catalogue import clashes, dates

blueprint = Blueprint("week", __name__, url_prefix="/week")

_WEEK = timedelta(weeks=1)
_YEARS = range(1971, 9999)


@blueprint.get("")
def page() -> str:
    today = shop().day_of(clock.now())
    chosen = _chosen_day() or today
    monday = chosen - timedelta(days=chosen.weekday())
    start, end = shop().start_of(monday), shop().start_of(monday + _WEEK)
    days: dict[date, list[dates.Availability]] = {monday + timedelta(n): [] for n in range(7)}
    for each in dates.availability(ClassDate.starts_at >= start, ClassDate.starts_at < end):
        days[shop().day_of(each.starts_at)].append(each)
    clashing: dict[str, set[Need]] = defaultdict(set)
    warnings: dict[object, Clash] = {}  # one for each pair of classes, however often they clash
    for clash in clashes.between(start, end):
        warnings.setdefault(clash.overlap.key, clash)
        for ref in clash.refs:
            clashing[ref].add(clash.need)
    return render_template(
        "staff/week.html",
        days=days,
        today=today,
        chosen=chosen,
        monday=monday,
        earlier=monday - _WEEK,
        later=monday + _WEEK,
        clashing=clashing,
        warnings=list(warnings.values()),
        in_words=clashes.in_words,
        allowed=clashes.allowed(),
    )


@blueprint.post("/allow")
def allow() -> Response:
    clashes.set_allowed(overlap := _posted_overlap(), True, actor())
    return back(f"That overlap is allowed for {overlap.name}. You can undo it below the calendar.")


@blueprint.post("/warn-again")
def warn_again() -> Response:
    clashes.set_allowed(overlap := _posted_overlap(), False, actor())
    return back(f"That overlap is no longer allowed for {overlap.name}.")


def _chosen_day() -> date | None:
    if not (text := request.args.get("day")):
        return None
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year in _YEARS:
            return day
    raise Invalid("That is not a day. Give one as year-month-day.")


def _posted_overlap() -> Overlap:
    need, name = request.form.get("need", ""), one_line(request.form.get("name", ""))
    products = tuple(request.form.get("products", "").split())
    if need not in list(Need) or not name or len(products) not in (0, 2):
        raise Invalid("That button is out of date. Please try again.")
    return Overlap(Need(need), name, products)
