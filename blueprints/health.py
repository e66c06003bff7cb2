"""For a load balancer or an uptime check."""

from flask import Blueprint
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import SQLAlchemyError

from services import catalogue

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> ResponseReturnValue:
    try:
        catalogue.shop_id()
    except SQLAlchemyError:
        return {"database": "down"}, 503
    return {"database": "up"}
