"""Nurture codes: issued, reserved by a checkout, then redeemed or released."""

import re
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from gateways import clock
from models import Code, Order, Reservation
from models.database import db, transaction
from models.states import CodeState, advance
from rules.actors import Actor
from rules.codes import clean_code, random_code
from rules.errors import CodeUnavailable, NotFound, invalid
from rules.money import CURRENCIES, smallest_amount
from rules.quote import Discount
from rules.verdict import Reason
from services import timeline
from services.grants import credits
from services.locks import LockedOrder

_WHY_NOT = {
    CodeState.RESERVED: (
        "That code is in use in another checkout. It comes back if that one ends unpaid."
    ),
    CodeState.REDEEMED: "That code has been used.",
    CodeState.EXPIRED: "That code has expired.",
}


def issue(
    discount: Discount,
    actor: Actor,
    *,
    email: str | None = None,
    expires_at: datetime | None = None,
    copies: int = 1,
) -> list[Code]:
    """Each code is random, unless the discount names one."""
    discount = replace(
        discount,
        code=clean_code(discount.code or "") or None,
        currency=discount.currency and discount.currency.strip().upper(),
    )
    check(discount)
    if discount.code and copies > 1:
        raise invalid("code", "A code is used once, so leave this empty for a batch.")
    try:
        with transaction():
            made = [add(discount, email, expires_at) for _ in range(copies)]
            timeline.note(
                actor,
                f"Issued the code {made[0].code}" if copies == 1 else f"Issued {copies} codes",
            )
    except IntegrityError:
        raise invalid("code", f"There is already a code {discount.code}.") from None
    return made


def add(discount: Discount, email: str | None, expires_at: datetime | None) -> Code:
    """Needs a transaction."""
    row = Code(**vars(discount), email=email, expires_at=expires_at, created_at=clock.now())
    row.code, row.state = discount.code or random_code(5, 5), CodeState.AVAILABLE
    db.session.add(row)
    return row


def revoke(code: Code, actor: Actor) -> None:
    with transaction():
        if code.state is CodeState.REDEEMED:
            raise CodeUnavailable(_WHY_NOT[code.state])
        # One that is in a checkout is honoured there, but cannot be used again.
        code.expires_at = clock.now()
        advance(code, CodeState.EXPIRED)
        timeline.note(actor, f"Revoked the code {code.code}")


def find(text: str) -> Code | None:
    return db.session.scalar(sa.select(Code).where(Code.code == clean_code(text)))


def get(text: str) -> Code:
    if (code := find(text)) is None:
        raise NotFound("There is no such code.")
    return code


def discount_for(text: str, email: str | None, own_order: Order | None) -> Discount:
    """`own_order` is the buyer's open order, whose reservation does not count against them."""
    code = find(text)
    if code is None:
        raise CodeUnavailable("We do not know that code. Check it for typing mistakes.")
    state = code.state_at(clock.now())
    reservation = own_order and own_order.reservation
    is_theirs = reservation and reservation.code is code and not reservation.released_at
    if state is not CodeState.AVAILABLE and not (state is CodeState.RESERVED and is_theirs):
        raise CodeUnavailable(_WHY_NOT[state])
    if email and code.email and email != code.email:
        raise CodeUnavailable("That code works only with the email address that it was sent to.")
    return Discount(code.code, code.percent, code.amount, code.currency)


def reserve(order: LockedOrder, text: str) -> None:
    code = get(text)
    if not advance(code, CodeState.RESERVED):
        raise CodeUnavailable(_WHY_NOT.get(code.state, _WHY_NOT[CodeState.RESERVED]))
    now = clock.now()
    db.session.add(Reservation(code=code, order=order, reserved_at=now, changed_at=now))


def release(order: LockedOrder, reason: Reason) -> None:
    reservation = order.reservation
    if (
        reservation
        and not reservation.released_at
        and advance(reservation.code, CodeState.AVAILABLE)
    ):
        reservation.released_at = reservation.changed_at = clock.now()
        reservation.released_for = reason


def redeem(order: LockedOrder) -> None:
    if order.reservation and advance(order.reservation.code, CodeState.REDEEMED):
        order.reservation.changed_at = clock.now()


def check(discount: Discount) -> None:
    if discount.code and not re.fullmatch(r"[A-Z0-9_-]{1,64}", discount.code):
        raise invalid("code", "A code is up to 64 letters, digits, hyphens and underscores.")
    if (discount.percent is None) == (discount.amount is None):
        raise invalid("percent", "Give either a percent, or an amount and its currency.")
    if discount.code and discount.code.startswith(credits.CODE_PREFIX):
        raise invalid(
            "code", f"Codes that start with {credits.CODE_PREFIX} are kept for class credits."
        )
    if discount.percent is not None and not 1 <= discount.percent <= 100:
        raise invalid("percent", "A percent is from 1 to 100.")
    if discount.percent is not None and discount.currency:
        raise invalid("currency", "A percent works in every currency, so give none.")
    if discount.amount is not None:
        if discount.currency is None or discount.currency not in CURRENCIES:
            raise invalid("currency", "An amount needs a supported currency.")
        if discount.amount <= 0 or discount.amount % smallest_amount(discount.currency):
            raise invalid(
                "amount", f"That is not an amount that can be taken off in {discount.currency}."
            )
