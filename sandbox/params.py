"""Decode Stripe's form encoding, and check it against the SDK's own parameter types."""

import sys
import types
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import stripe

from sandbox.errors import BadParameter

# The SDK's types list its own options beside the parameters, but those are never sent.
_OPTIONS = stripe.RequestOptions.__annotations__.keys()
_DEEPEST = 8


def parse(fields: Iterable[tuple[str, str]], params_type: type) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, value in fields:
        *parents, leaf = name.replace("]", "").split("[", _DEEPEST)
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
            if not isinstance(branch, dict):
                raise BadParameter(name, f"Invalid object: {name}")
        branch[leaf or str(len(branch))] = value
    checked: dict[str, Any] = _convert(tree, params_type, "")
    return checked


@cache
def _fields_of(params_type: type) -> dict[str, Any]:
    own = {name: kind for name, kind in params_type.__annotations__.items() if name not in _OPTIONS}
    names = vars(sys.modules[params_type.__module__])
    return get_type_hints(types.SimpleNamespace(__annotations__=own), names)


def _convert(value: Any, kind: Any, name: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return _first_that_fits(value, arguments, name)
    if isinstance(value, str):
        return _scalar(value, kind, name)
    if hasattr(kind, "__required_keys__"):  # a TypedDict
        return _object(value, kind, name)
    if origin is list and list(value) == [str(index) for index in range(len(value))]:
        return [_convert(item, arguments[0], f"{name}[{index}]") for index, item in value.items()]
    if origin is dict:
        return {key: _convert(item, arguments[1], f"{name}[{key}]") for key, item in value.items()}
    raise BadParameter(name, f"Invalid value for {name}")


def _object(value: dict[str, Any], kind: Any, name: str) -> dict[str, Any]:
    fields = _fields_of(kind)
    paths = {key: f"{name}[{key}]" if name else key for key in (*value, *kind.__required_keys__)}
    for key, path in paths.items():
        if key not in fields:
            raise BadParameter(
                path, f"Received unknown parameter: {path}", code="parameter_unknown"
            )
        if key not in value:
            raise BadParameter(path, f"Missing required param: {path}.", code="parameter_missing")
    return {key: _convert(item, fields[key], paths[key]) for key, item in value.items()}


def _first_that_fits(value: Any, kinds: tuple[Any, ...], name: str) -> Any:
    # The SDK types an enum as `Literal[...] | str`, but Stripe takes only the literals.
    is_enum = any(get_origin(kind) is Literal and get_args(kind) != ("",) for kind in kinds)
    refusal = BadParameter(name, f"Invalid value for {name}")
    for kind in kinds:
        try:
            if not (is_enum and kind is str):
                return _convert(value, kind, name)
        except BadParameter as error:
            refusal = error if "code" in error.body["error"] else refusal
    raise refusal


def _scalar(value: str, kind: Any, name: str) -> Any:
    if get_origin(kind) is Literal and value in get_args(kind):
        return value
    if not value:
        raise BadParameter(name, f"{name} cannot be empty.", code="parameter_invalid_empty")
    if kind in (str, Decimal):
        return value
    if kind is bool and value in ("true", "false"):
        return value == "true"
    if kind is int and value.isascii() and value.removeprefix("-").isdigit():
        return int(value)
    raise BadParameter(name, f"Invalid value for {name}: {value}")
