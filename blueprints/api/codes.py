"""Nurture codes."""

from flask import Blueprint

from blueprints.api.bodies import CodeBody, read
from gateways import clock
from models import Code
from services import codes

blueprint = Blueprint("codes", __name__)


@blueprint.post("/codes")
def issue() -> tuple[dict[str, str], int]:
    return _answer(codes.issue(**read(CodeBody).model_dump())), 201


@blueprint.get("/codes/<code>")
def get(code: str) -> dict[str, str]:
    return _answer(codes.get(code))


def _answer(code: Code) -> dict[str, str]:
    return {"code": code.code, "state": code.state_at(clock.now())}
