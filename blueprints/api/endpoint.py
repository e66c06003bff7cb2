"""One declaration for each call, which both checks its requests and documents it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from flask import Blueprint, Response, abort, g, request
from pydantic import BaseModel, ValidationError
from werkzeug.datastructures import WWWAuthenticate

from rules.actors import key_actor
from rules.problems import as_invalid
from services.staff import api_keys

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")

View = Callable[..., BaseModel]


@dataclass(frozen=True)
class Endpoint:
    method: str
    rule: str
    status: int
    view: View
    needs_key: bool

    @property
    def name(self) -> str:
        return self.view.__name__

    @property
    def models(self) -> dict[str, Any]:
        """The view's annotations: its `body`, its `query`, and what it returns."""
        return {
            name: kind
            for name, kind in get_type_hints(self.view).items()
            if name in ("body", "query", "return")
        }

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"<(\w+)>", self.rule)


ENDPOINTS: list[Endpoint] = []


def endpoint(
    method: str, rule: str, status: int = 200, *, needs_key: bool = True
) -> Callable[[View], View]:
    def register(view: View) -> View:
        ENDPOINTS.append(declared := Endpoint(method, rule, status, view, needs_key))
        models = declared.models

        def serve(**path: str) -> Response:
            if needs_key:
                require_key()
            return Response(
                view(**path, **_read(models)).model_dump_json(by_alias=True),
                status,
                mimetype="application/json",
            )

        blueprint.add_url_rule(rule, declared.name, serve, methods=[method])
        return view

    return register


def require_key() -> None:
    sent = request.authorization
    name = api_keys.name_of(sent.token) if sent and sent.type == "bearer" and sent.token else None
    if name is None:
        abort(401, www_authenticate=WWWAuthenticate("bearer"))
    g.actor = key_actor(name)


def _read(models: dict[str, Any]) -> dict[str, BaseModel]:
    given = {}
    try:
        if "body" in models:
            given["body"] = models["body"].model_validate_json(request.get_data() or b"{}")
        if "query" in models:
            given["query"] = models["query"].model_validate(request.args.to_dict())
    except ValidationError as error:
        raise as_invalid(error) from None
    return given
