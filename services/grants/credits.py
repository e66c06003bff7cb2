"""Credits for classes: a pack of them, or one in exchange for a seat."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Balance, Grant, Line, Order
from models.database import db
from models.jobs import JobKind
from models.states import BalanceState
from rules.codes import clean_code, random_code
from rules.credits import Credits
from rules.errors import CodeUnavailable
from rules.language import gettext, ngettext
from rules.products import Kind
from rules.wording import count, listed
from services import jobs
from services.catalogue import catalogue
from services.grants import balances
from services.grants.balances import WithBalance, balance_of
from services.live_mode import counts_as_real
from services.locks import LockedOrder, lock

CODE_PREFIX = "CR-"
_SEAT_CREDIT_LASTS = timedelta(days=365)
REMINDER_AHEAD = timedelta(days=14)
_REMINDERS_TO_A_RUN = 500


class ClassCredits(WithBalance):
    name = "credits"
    sold_as = (Kind.PACK,)
    code_name = "credit code"

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        for line in lines:
            [grant] = self.add([line], timedelta(days=line.terms["valid_days"]))
            balances.issue(order, grant, line.terms["credits"], line.terms["classes"])

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        for balance in map(balance_of, grants):
            if balances.unused_of(balance) >= balance.issued:  # so all its price goes back
                balances.close(order, balance)
        super().revoke(order, grants)

    def give_for_seat(self, order: LockedOrder, line: Line) -> None:
        [grant] = self.add([line], _SEAT_CREDIT_LASTS)
        balances.issue(order, grant, 1, [line.product.slug])

    def new_code(self) -> str:
        return CODE_PREFIX + random_code(4, 4, 4)

    def describe(self, grant: Grant) -> str | None:
        shop, balance = catalogue.current(), balance_of(grant)
        if not balance.usable_at(clock.now()):
            return None
        classes = listed((shop.products[slug].name for slug in balance.classes), "or")
        assert grant.valid_until  # all credits expire
        has = ngettext(
            "You have %(num)d credit for %(classes)s, until %(when)s.",
            "You have %(num)d credits for %(classes)s, until %(when)s.",
            balance.balance,
            classes=classes,
            when=shop.until(grant.valid_until),
        )
        how = gettext("Sign in when you book, or enter this code:")
        return f"{has} {how}\n{grant.code}"

    def after_erasure(self, grant: Grant) -> str | None:
        if not (left := balance_of(grant).usable_at(clock.now())):
            return None
        return (
            f"They have {count(left, 'credit')} left (order {grant.line.order.public_id}). The "
            "code still works, but nobody can send it to them again."
        )

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        return {"has credits with no balance": ~Grant.balance.has()}


def spendable(text: str, own_order: Order | None) -> Credits | None:
    """The credits under a typed code, or None if it is not a code for credits.

    Those that the buyer's open order has drawn count as available.
    """
    if (balance := find(text)) is None:
        return None
    if not balance.is_open or balance.grant.has_expired(clock.now()):
        raise CodeUnavailable(gettext("Those credits have expired."))
    [found] = _as_credits([balance], own_order)
    if not found.number:
        raise CodeUnavailable(gettext("Those credits are all used, or in another checkout."))
    return replace(found, code=clean_code(text))


def of_customer(email: str) -> Sequence[Balance]:
    """The customer's unexpired credits, the soonest to expire first. Some may be used up."""
    query = balances.WITH_ORDER.where(
        Order.email == email, counts_as_real(), Balance.currency.is_(None)
    )
    query = query.where(Balance.state == BalanceState.OPEN, Grant.valid_until > clock.now())
    return db.session.scalars(query.order_by(Grant.valid_until, Balance.id)).all()


def spendable_by(email: str, own_order: Order | None) -> list[Credits]:
    """Only for a customer who has signed in, or for staff."""
    return [each for each in _as_credits(of_customer(email), own_order) if each.number]


def _as_credits(found: Sequence[Balance], own_order: Order | None) -> Iterator[Credits]:
    shop = catalogue.current()
    theirs = balances.drawn_by(own_order.lines) if own_order else []
    for balance in found:
        drawn = sum(each.amount for each in theirs if each.balance_id == balance.id)
        line, until = balance.grant.line, balance.grant.valid_until
        is_pack = line.gives == CREDITS.name
        name = shop.name_of(line.product) if is_pack else gettext("A cancelled seat")
        assert until
        name = gettext("%(name)s, until %(day)s", name=name, day=shop.until(until))
        yield Credits(
            balance.balance + drawn,
            balance.classes,
            name,
            balance_id=balance.id,
            dearest=_dearest_for(line),
        )


def queue_reminders() -> None:
    """Warn of each expiry once, but not for credits that have only just been bought or imported."""
    now = clock.now()
    is_due = sa.and_(
        Grant.valid_until.between(now, now + REMINDER_AHEAD),
        Grant.valid_from <= now - REMINDER_AHEAD / 2,
        Balance.state == BalanceState.OPEN,
        Balance.balance > 0,
        Balance.reminded_of.is_distinct_from(Grant.valid_until),
    )
    due = sa.select(Balance).join(Balance.grant).where(is_due).order_by(Balance.id)
    for balance in db.session.scalars(due.limit(_REMINDERS_TO_A_RUN)).all():
        with lock(balance.grant.line.order) as order:
            balances.lock_all(order)
            if balance.reminded_of != (until := balance.grant.valid_until):
                balance.reminded_of = until
                jobs.enqueue(JobKind.MAIL_EXPIRING, balance.id, order, occasion=str(until))


def _dearest_for(line: Line) -> int | None:
    """The highest price that a cancelled seat's credit pays for. None for a pack's credits.

    A child's seat must not become an adult's. But a variant such as an early bird may be gone by
    then, so its credit also pays for the default one.
    """
    shop = catalogue.current()
    if line.gives == CREDITS.name or (own := shop.variant(line.variant_id)) is None:
        return None
    may_be_gone = own.on_sale_until or own.limit is not None or not own.on_sale
    return max(own.price, shop.products[line.product.slug].price) if may_be_gone else own.price


def find(text: str) -> Balance | None:
    code = clean_code(text)
    return balances.by_code(code) if code.startswith(CODE_PREFIX) else None


CREDITS = ClassCredits()
