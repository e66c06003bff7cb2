"""Nurture codes."""

from flask import g
from pydantic import BaseModel

from blueprints.api.bodies import CodeBody
from blueprints.api.endpoint import endpoint
from gateways import clock
from models.states import CodeState
from rules.quote import Discount
from services.grants import codes


class Code(BaseModel):
    code: str
    state: CodeState


@endpoint("POST", "/codes", 201)
def issue_code(body: CodeBody) -> Code:
    """Issue a single-use code."""
    discount = Discount(body.code, body.percent, body.amount, body.currency)
    [made] = codes.issue(discount, g.actor, email=body.email, expires_at=body.expires_at)
    return Code(code=made.code, state=made.state_at(clock.now()))


@endpoint("GET", "/codes/<code>")
def get_code(code: str) -> Code:
    """A code's state."""
    found = codes.get(code)
    return Code(code=found.code, state=found.state_at(clock.now()))
