"""Remember which campaign brought a visitor, in their cookie and not in the database."""

from datetime import timedelta

from flask import Blueprint, Response, request, session

from gateways import clock
from models import Order
from rules.campaigns import Tags, tidy

blueprint = Blueprint("campaigns", __name__)

_REMEMBERED_FOR = timedelta(days=30)


@blueprint.after_app_request
def _remember(response: Response) -> Response:
    """Only pages and redirects set the cookie. An image must not, since it is cached publicly."""
    if request.query_string and request.method == "GET" and response.mimetype == "text/html":
        tags = [tidy(request.args.get(name)) for name in ("utm_source", "utm_campaign")]
        if any(tags) and not request.path.startswith(("/staff", "/door")):
            session.permanent = True
            session["campaign"] = [*tags, int((clock.now() + _REMEMBERED_FOR).timestamp())]
    return response


def tags_for(first_try: Order | None) -> Tags:
    """The tags of an earlier try at this order, or else of the last link that they came by."""
    if first_try and (first_try.utm_source or first_try.utm_campaign):
        return Tags(utm_source=first_try.utm_source, utm_campaign=first_try.utm_campaign)
    source, campaign, until = session.get("campaign", (None, None, 0))
    if until <= clock.now().timestamp():
        source = campaign = None
    return Tags(utm_source=source, utm_campaign=campaign)
