"""The overview and the activity log."""

from datetime import timedelta

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from blueprints.layout import shop_if_any
from blueprints.memo import kept
from blueprints.staff import lists
from gateways import clock
from models import ClassDate
from rules.wording import spaced
from services.catalogue import dates
from services.reports import figures, trend
from services.reports import lists as queries
from services.set_up import steps as set_up_steps
from services.upkeep import attention, nightly

blueprint = Blueprint("overview", __name__)

_ACTIVITY_VIEWS = {"": "By staff", "all": "Everything"}
_USUAL_DAYS = "30"
_LENGTHS = {"7": "7 days", _USUAL_DAYS: "30 days", "91": "13 weeks"}
_MOST_COMING = 8


@blueprint.get("")
def page() -> str:
    steps, catalogue = set_up_steps.taken(), shop_if_any()
    if catalogue is None:
        return render_template("staff/overview.html", steps=steps)
    midnight = catalogue.midnight_before(clock.now())
    periods = {
        "Today": midnight,
        "Last 7 days": midnight - timedelta(days=6),
        "Last 30 days": midnight - timedelta(days=29),
    }
    days = lists.chosen("days") if lists.chosen("days") in _LENGTHS else _USUAL_DAYS
    is_coming = ClassDate.starts_at >= midnight + timedelta(1), ClassDate.cancelled_at.is_(None)
    return render_template(
        "staff/overview.html",
        steps=steps,
        today=dates.availability(dates.on_day_from(midnight)),
        coming=dates.availability(*is_coming, most=_MOST_COMING),
        days=days,
        lengths=_LENGTHS,
        trend=kept(f"trend of {days}", trend.version(), lambda: trend.of(int(days), catalogue)),
        takings={label: figures.takings(since) for label, since in periods.items()},
        backups=nightly.status(),
        concerns=attention.everything(),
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
