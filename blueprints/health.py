"""For whoever runs the shop: a health check, metrics, and a log line for each request."""

import logging
import secrets
import time

from flask import Blueprint, Response, g, request
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import SQLAlchemyError

from blueprints.api.endpoint import require_key
from gateways import logs
from models import database
from services import disk, last_seen
from services.catalogue import catalogue

blueprint = Blueprint("health", __name__)
log = logging.getLogger("holdfirst.requests")

_SECONDS_FOR_THE_DATABASE = 2


@blueprint.get("/healthz")
def healthz() -> ResponseReturnValue:
    database.wait_at_most(_SECONDS_FOR_THE_DATABASE)
    try:
        catalogue.shop_id()
    except SQLAlchemyError:
        return {"database": "down"}, 503
    if not disk.can_write():
        return {"database": "up", "disk": "cannot write"}, 503
    try:
        last_seen.note(last_seen.HEALTH)
    except SQLAlchemyError:
        return {"database": "cannot write"}, 503
    return {"database": "up"}


@blueprint.get("/metrics")
def metrics() -> Response:
    # Most shops collect no metrics, and are spared the library.
    from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

    from services.reports.metrics import ShopCollector

    require_key()
    return Response(generate_latest(ShopCollector()), content_type=CONTENT_TYPE_LATEST)


def begin_request() -> None:
    g.began = time.perf_counter()
    logs.request_id.set(secrets.token_hex(6))
    logs.order_id.set(None)


@blueprint.after_app_request
def _log_request(response: Response) -> Response:
    response.headers["X-Request-Id"] = logs.request_id.get() or ""
    if request.endpoint not in ("static", "health.healthz"):
        # The route and not the path, which may hold a token.
        facts = {
            "method": request.method,
            "route": str(request.url_rule),
            "status": response.status_code,
        }
        log.info(
            "request",
            extra={"facts": facts | {"ms": round((time.perf_counter() - g.began) * 1000)}},
        )
    return response
