"""Credits for classes. One is reserved, spent and released as a code is.

What changes a credit needs a locked order, and locks the credit's wallet.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from gateways import clock
from models import Credit, Line, Order, Wallet
from models.database import db
from models.jobs import JobKind
from models.states import CreditState, advance
from rules.catalogue import Kind
from rules.codes import clean_code, random_code
from rules.errors import CodeUnavailable
from rules.quote import Credits
from services import jobs

WALLET_PREFIX = "CR-"
_SEAT_CREDIT_LASTS = timedelta(days=365)
_LEAST_TIME_TO_REBOOK = timedelta(days=90)


def new_code() -> str:
    return WALLET_PREFIX + random_code(4, 4, 4)


def find(text: str) -> Wallet | None:
    if not (code := clean_code(text)).startswith(WALLET_PREFIX):
        return None
    return db.session.scalar(sa.select(Wallet).where(Wallet.code == code))


def spendable(text: str, own_order: Order | None) -> Credits | None:
    """None if this is no wallet's code.

    What the buyer's open order has reserved is still theirs.
    """
    if (wallet := find(text)) is None:
        return None
    own_lines = {line.id for line in own_order.lines} if own_order else set()
    theirs = sum(
        credit.state is CreditState.RESERVED and credit.line_id in own_lines
        for credit in wallet.credits
    )
    if wallet.expires_at <= clock.now():
        raise CodeUnavailable("Those credits have expired.")
    if not (number := len(wallet.unused) + theirs):
        raise CodeUnavailable("Those credits are all used, or in another checkout.")
    return Credits(wallet.code, number, wallet.classes)


def reserve(order: Order, code: str) -> None:
    [wallet] = _lock(Wallet.code == code)
    lines = [line for line in order.lines if line.by_credit]
    unused = wallet.unused if clock.now() < wallet.expires_at else []
    taken = [
        advance(credit, CreditState.RESERVED, line_id=line.id)
        for credit, line in zip(unused, lines, strict=False)
    ]
    if taken.count(True) < len(lines):
        raise CodeUnavailable("Those credits have just been used in another checkout.")


def spend(order: Order) -> None:
    for credit in _paying_for(order.lines):
        advance(credit, CreditState.SPENT)


def restore(lines: Iterable[Line]) -> None:
    for credit in _paying_for(lines):
        advance(credit, CreditState.AVAILABLE, line_id=None)


def allow_time_to_rebook(lines: Iterable[Line]) -> None:
    """When it is the shop that cancels, a credit must not come back only to expire."""
    for wallet in {credit.wallet for credit in _paying_for(lines)}:
        if wallet.classes:
            wallet.expires_at = max(wallet.expires_at, clock.now() + _LEAST_TIME_TO_REBOOK)


def issue_pack(line: Line) -> None:
    pack = line.product.variants[0]
    _issue(line, pack.credits or 0, line.product.classes, timedelta(days=pack.valid_days or 0))


def can_replace(line: Line) -> bool:
    return line.product.kind is Kind.CLASS and line.amount > 0


def issue_for_seat(line: Line) -> None:
    _issue(line, 1, [line.product.slug], _SEAT_CREDIT_LASTS)


def is_in_a_checkout(line: Line) -> bool:
    return (
        any(credit.state is CreditState.RESERVED for credit in line.wallet.credits)
        if line.wallet
        else False
    )


def revoke_unused(line: Line) -> None:
    for credit in line.wallet.unused if line.wallet else ():
        advance(credit, CreditState.REVOKED)


def revoke_all(order: Order) -> None:
    """All of its money has gone, so even a credit that comes back later is worth nothing."""
    for line in order.lines:
        _revoke(line)


def given_for_seats(order: Order) -> list[Line]:
    """Its seats that were exchanged for a credit, where that has not been taken back."""
    return [line for line in order.lines if line.seats and line.wallet and line.wallet.classes]


def take_back(order: Order, money: int) -> None:
    """Nothing else is left that this money can stand for, so it ends each credit that it covers."""
    for line in given_for_seats(order):
        if line.credited <= money:
            money -= line.credited
            _revoke(line)


def _revoke(line: Line) -> None:
    revoke_unused(line)
    if line.wallet:
        line.wallet.classes = []
        line.wallet.expires_at = min(line.wallet.expires_at, clock.now())
        jobs.enqueue(JobKind.END_CREDIT_BOOKINGS, line.wallet.id)


def lock_wallets(order: Order) -> None:
    if all(line.seats and not (line.by_credit or line.credited) for line in order.lines):
        return
    lines = [line.id for line in order.lines]
    _lock(
        sa.or_(
            Wallet.line_id.in_(lines),
            Wallet.id.in_(sa.select(Credit.wallet_id).where(Credit.line_id.in_(lines))),
        )
    )


def _issue(line: Line, number: int, classes: list[str], lasts: timedelta) -> None:
    credits = [Credit(state=CreditState.AVAILABLE) for _ in range(number)]
    db.session.add(
        Wallet(
            code=new_code(),
            line=line,
            classes=classes,
            expires_at=clock.now() + lasts,
            credits=credits,
        )
    )


def _paying_for(lines: Iterable[Line]) -> Sequence[Credit]:
    if not (ids := [line.id for line in lines if line.by_credit]):
        return []
    query = sa.select(Credit).where(Credit.line_id.in_(ids))
    _lock(Wallet.id.in_(query.with_only_columns(Credit.wallet_id)))
    return db.session.scalars(query).all()


def _lock(condition: sa.ColumnElement[bool]) -> Sequence[Wallet]:
    query = sa.select(Wallet).where(condition).order_by(Wallet.id).with_for_update(key_share=True)
    fresh = query.options(selectinload(Wallet.credits)).execution_options(populate_existing=True)
    return db.session.scalars(fresh).all()
