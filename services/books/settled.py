"""What Stripe really settled in a month, and what it paid out, from the copy of its books."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models import Attempt, Order, Payout, StripeTransaction
from models.database import db
from rules.errors import NotFound
from rules.stripe_facts import Movement
from services.books.months import Month
from services.context import accounts
from services.reports.listing import Query, matching

_its_charge = aliased(StripeTransaction)
ITS_ORDER = (
    sa.select(Order.public_id)
    .join(Attempt, Attempt.order_id == Order.id)
    .where(Attempt.intent_id == StripeTransaction.intent_id)
    .correlate(StripeTransaction)
    .scalar_subquery()
)
# The account may be shared with other shops or apps. A restored backup may lack an order.
IS_OURS = sa.or_(
    StripeTransaction.made_for.is_not(None),
    ITS_ORDER.is_not(None),
    sa.select(_its_charge.id)
    .where(_its_charge.intent_id == StripeTransaction.intent_id, _its_charge.made_for.is_not(None))
    .correlate(StripeTransaction)
    .limit(1)
    .scalar_subquery()
    .is_not(None),
)


class Settled(NamedTuple):
    currency: str
    movement: Movement
    is_ours: bool
    original_currency: str
    original_amount: int
    amount: int
    fee: int


def in_month(month: Month) -> sa.ColumnElement[bool]:
    return sa.and_(month.has(StripeTransaction.at), StripeTransaction.live == accounts().live)


def totals(month: Month) -> list[Settled]:
    row = StripeTransaction
    columns = row.currency, row.movement, IS_OURS.label("is_ours"), row.original_currency
    each = (
        sa.select(*columns, row.original_amount, row.amount, row.fee)
        .where(in_month(month))
        .subquery()
    )
    *by, original, amount, fee = each.c
    sums = (sa.cast(sa.func.sum(column), sa.BigInteger) for column in (original, amount, fee))
    return [Settled(*found) for found in db.session.execute(sa.select(*by, *sums).group_by(*by))]


def payouts(month: Month) -> Sequence[Payout]:
    query = sa.select(Payout).where(month.has(Payout.at), Payout.live == accounts().live)
    return db.session.scalars(query.order_by(Payout.at, Payout.id)).all()


def payout(stripe_id: str) -> Payout:
    if found := db.session.scalar(sa.select(Payout).filter_by(stripe_id=stripe_id)):
        return found
    raise NotFound("There is no such payout.")


def is_in(payout_ids: Sequence[str]) -> sa.ColumnElement[bool]:
    """Whether a transaction is in these payouts.

    Stripe lists the payout's own too, which is left out.
    """
    is_its_own = StripeTransaction.source_id.is_not_distinct_from(StripeTransaction.payout_id)
    return sa.and_(StripeTransaction.payout_id.in_(payout_ids), ~is_its_own)


def transactions(condition: sa.ColumnElement[bool], search: str = "") -> Query:
    """Rows of (transaction, its order's id if it has one, whether it is this shop's)."""
    order = sa.func.coalesce(ITS_ORDER, StripeTransaction.made_for)
    query = sa.select(StripeTransaction, order, IS_OURS).where(condition)
    query = query.where(matching(search, order, StripeTransaction.intent_id))
    return Query(
        query.order_by(StripeTransaction.at, StripeTransaction.id),
        StripeTransaction.id,
        lambda *row: row,
        dates={"Made": StripeTransaction.at},
    )
