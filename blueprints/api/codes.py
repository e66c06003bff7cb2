"""Nurture codes."""

from flask import Blueprint, g

from blueprints.api.bodies import CodeBody, read
from gateways import clock
from models import Code
from rules.quote import Discount
from services import codes

blueprint = Blueprint("codes", __name__)


@blueprint.post("/codes")
def issue() -> tuple[dict[str, str], int]:
    body = read(CodeBody)
    discount = Discount(body.code, body.percent, body.amount, body.currency)
    [code] = codes.issue(discount, g.who, email=body.email, expires_at=body.expires_at)
    return _answer(code), 201


@blueprint.get("/codes/<code>")
def get(code: str) -> dict[str, str]:
    return _answer(codes.get(code))


def _answer(code: Code) -> dict[str, str]:
    return {"code": code.code, "state": code.state_at(clock.now())}
