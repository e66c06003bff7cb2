"""Discount codes. A checkout reserves one of a code's uses, and then redeems or releases it."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from gateways import clock
from models import Code, Order, Reservation
from models.codes import CodeState
from models.database import db, rows_changed, transaction
from models.orders import other_than
from rules.actors import Actor
from rules.codes import clean_code, random_code
from rules.errors import CodeUnavailable, NotFound, invalid
from rules.language import gettext, lazy_gettext, ngettext
from rules.money import CURRENCIES, smallest_amount
from rules.quote import Discount
from rules.verdict import Reason
from services import timeline
from services.catalogue import catalogue
from services.customers import customers
from services.grants import credits
from services.live_mode import counts_as_real
from services.locks import LockedOrder

_WHY_NOT = {
    CodeState.RESERVED: lazy_gettext(
        "That code is in use in another checkout. It comes back if that one ends unpaid."
    ),
    CodeState.REDEEMED: lazy_gettext("That code has been used."),
    CodeState.EXPIRED: lazy_gettext("That code has expired."),
}


@dataclass(frozen=True)
class Conditions:
    """Each field is a column of the code."""

    email: str | None = None
    uses: int | None = 1
    starts_at: datetime | None = None
    expires_at: datetime | None = None


def issue(
    discount: Discount, actor: Actor, conditions: Conditions | None = None, copies: int = 1
) -> list[Code]:
    """Each code is random, unless the discount names one."""
    discount = replace(
        discount,
        code=clean_code(discount.code or "") or None,
        currency=discount.currency and discount.currency.strip().upper(),
    )
    check(discount)
    conditions = conditions or Conditions()
    if discount.code and copies > 1:
        raise invalid("code", "A batch has a code each, so leave this empty.")
    if (end := conditions.expires_at) and conditions.starts_at and end <= conditions.starts_at:
        raise invalid("starts_at", "A code must start before it expires.")
    for slug in discount.products:
        if (product := catalogue.current().products.get(slug)) is None or product.kind.is_money:
            raise invalid("products", f"{slug} is not a product that a code can be for.")
    try:
        with transaction():
            made = [add(discount, conditions) for _ in range(copies)]
            timeline.note(
                actor,
                f"Issued the code {made[0].code}" if copies == 1 else f"Issued {copies} codes",
            )
    except IntegrityError:
        raise invalid("code", f"There is already a code {discount.code}.") from None
    return made


def add(discount: Discount, conditions: Conditions) -> Code:
    """Needs a transaction."""
    row = Code(**vars(discount), **vars(conditions), created_at=clock.now())
    row.code, row.products = discount.code or random_code(5, 5), list(discount.products)
    db.session.add(row)
    return row


def revoke(code: Code, actor: Actor) -> None:
    """Make it expire now. A checkout that has reserved it can still use it."""
    with transaction():
        if code.state_at(clock.now()) is CodeState.REDEEMED:
            raise CodeUnavailable(_WHY_NOT[CodeState.REDEEMED])
        code.expires_at = clock.now()
        timeline.note(actor, f"Revoked the code {code.code}")


def find(text: str) -> Code | None:
    return db.session.scalar(sa.select(Code).where(Code.code == clean_code(text)))


def get(text: str) -> Code:
    if (code := find(text)) is None:
        raise NotFound(gettext("There is no such code."))
    return code


def discount_for(text: str, email: str | None, own_order: Order | None) -> Discount:
    """`own_order` is the buyer's open order, whose reservation does not count against them."""
    code = find(text)
    if code is None:
        raise CodeUnavailable(gettext("We do not know that code. Check it for typing mistakes."))
    now = clock.now()
    reservation = own_order and own_order.reservation
    is_theirs = reservation and reservation.code is code and not reservation.released_at
    if not is_theirs and (state := code.state_at(now)) is not CodeState.AVAILABLE:
        raise CodeUnavailable(_WHY_NOT[state])
    if code.starts_at and now < code.starts_at:
        when = catalogue.current().when(code.starts_at)
        raise CodeUnavailable(gettext("That code works from %(when)s.", when=when))
    if email and code.email and email != code.email:
        raise CodeUnavailable(
            gettext("That code works only with the email address that it was sent to.")
        )
    return Discount(
        code.code, code.percent, code.amount, code.currency, code.products, code.per_customer
    )


def require_within_customer_limit(email: str, code: Code, excluding: Order | None) -> None:
    if not (code.per_customer and email):
        return
    its_uses = sa.select(Order.email).join(Order.reservation).filter_by(code_id=code.id)
    others = its_uses.where(
        Reservation.released_at.is_(None),
        counts_as_real(),
        other_than(excluding),
    )
    if customers.count_same_mailbox(others, email) >= code.per_customer:
        raise CodeUnavailable(
            ngettext(
                "That code works once for each customer, and this email address has used it or "
                "has it in another checkout.",
                "That code works %(num)d times for each customer, and this email address has used "
                "it or has it in another checkout.",
                code.per_customer,
            )
        )


def reserve(order: LockedOrder, text: str) -> None:
    """If this raises, the caller must roll back."""
    code, now = get(text), clock.now()
    # The guard against one use too many: the check and the count are one statement.
    if not _count(code, sa.or_(Code.uses.is_(None), Code.taken < Code.uses), taken=1):
        raise CodeUnavailable(gettext("That code has just been used up by another checkout."))
    require_within_customer_limit(order.email, code, order)  # counting has locked the code
    db.session.add(Reservation(code=code, order=order, reserved_at=now, changed_at=now))


def release(order: LockedOrder, reason: Reason) -> None:
    if (reservation := order.reservation) and not reservation.released_at:
        # A sale keeps its use, unless it was a test and the shop has gone live.
        _count(reservation.code, taken=-1, redeemed=-1 if order.paid_at else 0)
        reservation.released_at = reservation.changed_at = clock.now()
        reservation.released_for = reason


def redeem(order: LockedOrder) -> None:
    if order.reservation:
        _count(order.reservation.code, redeemed=1)
        order.reservation.changed_at = clock.now()


def _count(code: Code, *conditions: sa.ColumnElement[bool], **changes: int) -> bool:
    """Add to the code's counters, if the conditions hold."""
    counts = {name: getattr(Code, name) + change for name, change in changes.items()}
    counted = rows_changed(sa.update(Code).where(Code.id == code.id, *conditions).values(counts))
    db.session.expire(code, list(changes))
    return bool(counted)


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
