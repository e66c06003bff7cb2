"""The OpenAPI document, made from the models that check requests and shape answers."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from blueprints.api.endpoint import ENDPOINTS, Endpoint, blueprint
from blueprints.errors import STATUSES
from services.context import absolute_url


class Error(BaseModel):
    error: str
    message: str
    upstream_status: int | None = None
    order: str | None = None


@blueprint.get("/openapi.json")
def openapi() -> dict[str, Any]:
    used = {model for each in ENDPOINTS for model in each.models.values()} | {Error}
    _, schemas = models_json_schema(
        [(model, "validation") for model in used], ref_template="#/components/schemas/{model}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for each in ENDPOINTS:
        path = each.rule.replace("<", "{").replace(">", "}")
        paths.setdefault(path, {})[each.method.lower()] = _operation(each, schemas["$defs"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "Holdfirst", "version": "1"},
        "servers": [{"url": absolute_url("/api/v1")}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schemas: dict[str, Any]) -> dict[str, Any]:
    models = endpoint.models
    query = schemas[models["query"].__name__]["properties"] if "query" in models else {}
    refusals = {
        str(status): {"description": "Refused", **_json(Error)}
        for status in {401, 413, *STATUSES.values()}
    }
    refusals["414"] = {"description": "The web server found the address too long"}
    operation: dict[str, Any] = {
        "operationId": endpoint.name,
        "summary": endpoint.view.__doc__,
        "parameters": [
            *(
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in endpoint.path_names
            ),
            *({"name": name, "in": "query", "schema": schema} for name, schema in query.items()),
        ],
        "responses": {
            str(endpoint.status): {"description": "Done", **_json(models["return"])},
            **refusals,
        },
    }
    if not endpoint.needs_key:
        operation["security"] = []
    if body := models.get("body"):
        operation["requestBody"] = {"required": "required" in schemas[body.__name__], **_json(body)}
    return operation


def _json(model: type[BaseModel]) -> dict[str, Any]:
    return {
        "content": {
            "application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}
        }
    }
