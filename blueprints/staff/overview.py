"""The overview, the funnel and the activity log."""

from datetime import timedelta

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from blueprints.layout import shop, shop_if_any
from blueprints.staff import lists
from gateways import clock
from rules.search import matches
from rules.wording import spaced
from services.catalogue import dates
from services.reports import figures, set_up
from services.reports import lists as queries
from services.reports.listing import InMemory
from services.upkeep import attention

blueprint = Blueprint("overview", __name__)

_ACTIVITY_VIEWS = {"": "By staff", "all": "Everything"}
_PERIODS = {"7": 7, "": 30, "90": 90, "365": 365}


@blueprint.get("")
def page() -> str:
    steps, catalogue = set_up.steps(), shop_if_any()
    if catalogue is None:
        return render_template("staff/overview.html", steps=steps)
    midnight = catalogue.midnight_before(clock.now())
    periods = {
        "Today": midnight,
        "Last 7 days": midnight - timedelta(days=6),
        "Last 30 days": midnight - timedelta(days=29),
    }
    return render_template(
        "staff/overview.html",
        steps=steps,
        today=dates.availability(dates.on_day_from(midnight)),
        takings={label: figures.takings(since) for label, since in periods.items()},
        concerns=[
            *attention.about_the_shop(),
            *attention.about_orders(),
            *attention.about_the_catalogue(),
        ],
    )


@blueprint.get("/funnel")
def funnel() -> ResponseReturnValue:
    days = _PERIODS.get(request.args.get("days", ""), _PERIODS[""])
    found = figures.funnels(clock.now() - timedelta(days=days))
    found = [each for each in found if matches(lists.search(), shop().region_name(each.region))]
    columns: lists.Columns = {
        "Region": lambda row: shop().region_name(row.region),
        "Started": lambda row: row.started,
        **{
            label: lambda row, name=name: row.outcomes[name]
            for name, label in figures.OUTCOMES.items()
        },
        "Declines": lambda row: "; ".join(
            f"{n} {spaced(code)} ({country})" for code, country, n in row.declines
        ),
    }
    return lists.respond(
        "funnel", {}, lambda _: InMemory(found), columns, outcomes=figures.OUTCOMES
    )


@blueprint.get("/activity")
def activity() -> ResponseReturnValue:
    columns: lists.Columns = {
        "When": lambda row: row.at,
        "Who": lambda row: row.who,
        "What": lambda row: spaced(row.what),
        "Detail": lambda row: row.detail,
        "Order": lambda row: row.order and row.order.public_id,
    }
    return lists.respond(
        "activity",
        _ACTIVITY_VIEWS,
        lambda view: queries.activity(lists.search(), people_only=not view),
        columns,
    )
