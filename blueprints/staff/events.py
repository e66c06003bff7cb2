"""Events sent to the seller's own app."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.staff import lists
from blueprints.staff.access import actor, back
from services.context import settings
from services.orders import app_events
from services.reports import lists as queries

blueprint = Blueprint("events", __name__, url_prefix="/events")

_VIEWS = {"": "All", "undelivered": "Not delivered"}
_COLUMNS: lists.Columns = {
    "Id": app_events.message_id,
    "Type": lambda job: job.details["type"],
    "Order": lambda job: job.order.public_id,
    "Made": lambda job: job.created_at,
    "State": lambda job: job.state,
    "Tries": lambda job: job.tries,
    "Error": lambda job: job.error,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "events",
        _VIEWS,
        lambda view: queries.app_events(lists.search(), undelivered=bool(view)),
        _COLUMNS,
        connected=bool(settings().app_webhook_url),
    )


@blueprint.post("/<id:job_id>/replay")
def replay(job_id: int) -> ResponseReturnValue:
    app_events.replay(job_id, actor())
    return back("It is being sent again, under the same id.")
