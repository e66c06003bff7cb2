"""Nurture codes: issued, reserved by a checkout, then redeemed or released."""

import re
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from gateways import clock
from models import Code, Order, Reservation
from models.database import db, transaction
from models.states import CodeState, advance
from rules.errors import CodeUnavailable, Invalid, NotFound
from rules.money import CURRENCIES, smallest_amount
from rules.quote import Discount
from rules.text import clean_code, random_code
from rules.verdict import Reason

_WHY_NOT = {
    CodeState.RESERVED: (
        "That code is in use in another checkout. It comes back if that one ends unpaid."
    ),
    CodeState.REDEEMED: "That code has been used.",
    CodeState.EXPIRED: "That code has expired.",
}


def issue(
    *,
    percent: int | None = None,
    amount: int | None = None,
    currency: str | None = None,
    code: str | None = None,
    email: str | None = None,
    expires_at: datetime | None = None,
) -> Code:
    text = clean_code(code or "") or random_code(5, 5)
    discount = Discount(text, percent, amount, currency.strip().upper() if currency else None)
    _check(discount)
    row = Code(**vars(discount), email=email, expires_at=expires_at)
    row.state, row.created_at = CodeState.AVAILABLE, clock.now()
    try:
        with transaction():
            db.session.add(row)
    except IntegrityError:
        raise Invalid(f"There is already a code {text}.") from None
    return row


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
    if email and code.email and email.lower() != code.email.lower():
        raise CodeUnavailable("That code works only with the email address that it was sent to.")
    return Discount(code.code, code.percent, code.amount, code.currency)


def reserve(order: Order, text: str) -> None:
    """Needs a locked order."""
    code = get(text)
    if not advance(code, CodeState.RESERVED):
        raise CodeUnavailable(_WHY_NOT.get(code.state, _WHY_NOT[CodeState.RESERVED]))
    db.session.add(Reservation(code=code, order=order, reserved_at=clock.now()))


def release(order: Order, reason: Reason) -> None:
    """Needs a locked order."""
    reservation = order.reservation
    if (
        reservation
        and not reservation.released_at
        and advance(reservation.code, CodeState.AVAILABLE)
    ):
        reservation.released_at, reservation.released_for = clock.now(), reason


def redeem(order: Order) -> None:
    """Needs a locked order."""
    if order.reservation:
        advance(order.reservation.code, CodeState.REDEEMED)


def _check(discount: Discount) -> None:
    if not re.fullmatch(r"[A-Z0-9_-]{1,64}", discount.code):
        raise Invalid("A code is up to 64 letters, digits, hyphens and underscores.")
    if (discount.percent is None) == (discount.amount is None):
        raise Invalid("Give either a percent, or an amount and its currency.")
    if discount.percent is not None and not 1 <= discount.percent <= 100:
        raise Invalid("A percent is from 1 to 100.")
    if discount.percent is not None and discount.currency:
        raise Invalid("A percent works in every currency, so give none.")
    if discount.amount is not None:
        if discount.currency is None or discount.currency not in CURRENCIES:
            raise Invalid("An amount needs a supported currency.")
        if discount.amount <= 0 or discount.amount % smallest_amount(discount.currency):
            raise Invalid(f"That is not an amount that can be taken off in {discount.currency}.")
