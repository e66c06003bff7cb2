"""The JSON API, for the seller's own programs."""

from flask import Blueprint, abort, g, request
from werkzeug.datastructures import WWWAuthenticate

from blueprints.api import catalogue, codes, door, orders
from blueprints.guards import csrf
from services import api_keys

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")

for area in (catalogue, codes, door, orders):
    csrf.exempt(area.blueprint)  # a browser never sends a key by itself
    blueprint.register_blueprint(area.blueprint)


@blueprint.before_request
def require_key() -> None:
    sent = request.authorization
    key = api_keys.find(sent.token) if sent and sent.type == "bearer" and sent.token else None
    if key is None:
        abort(401, www_authenticate=WWWAuthenticate("bearer"))
    g.who = f"API key {key.name}"
