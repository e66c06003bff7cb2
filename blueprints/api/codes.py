"""Discount codes and gift cards."""

from typing import Self

from flask import g
from pydantic import BaseModel

from blueprints.api.bodies import CodeBody
from blueprints.api.endpoint import endpoint
from gateways import clock
from models import Code as CodeRow
from models.codes import CodeState
from rules.errors import NotFound
from rules.quote import Discount
from services.grants import codes, gift_cards


class Code(BaseModel):
    code: str
    state: CodeState
    uses: int | None
    redeemed: int

    @classmethod
    def of(cls, row: CodeRow) -> Self:
        state = row.state_at(clock.now())
        return cls(code=row.code, state=state, uses=row.uses, redeemed=row.redeemed)


class GiftCard(BaseModel):
    code: str
    currency: str
    balance: int


@endpoint("POST", "/codes", 201)
def issue_code(body: CodeBody) -> Code:
    """Issue a code, for one use unless told otherwise."""
    off = body.percent, body.amount, body.currency
    discount = Discount(body.code, *off, body.products or (), body.per_customer)
    conditions = codes.Conditions(body.email, body.uses, body.starts_at, body.expires_at)
    [made] = codes.issue(discount, g.actor, conditions)
    return Code.of(made)


@endpoint("GET", "/codes/<code>")
def get_code(code: str) -> Code:
    """A code's state."""
    return Code.of(codes.get(code))


@endpoint("GET", "/gift-cards/<code>")
def get_gift_card(code: str) -> GiftCard:
    """What can be spent of a gift card: nothing while it is frozen, or once it has ended."""
    if (card := gift_cards.find(code)) is None:
        raise NotFound("There is no such gift card.")
    balance = 0 if gift_cards.why_not(card) else card.balance
    return GiftCard(code=card.grant.code or "", currency=card.currency or "", balance=balance)
