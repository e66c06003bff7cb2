"""Compare a month's ledger with Stripe's balance transactions, payment by payment.

Both are in the currency that the buyer paid in. The two may rightly date a movement differently:
Stripe takes a disputed amount at once, and the ledger only when the dispute is lost.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from models import Attempt, Dispute, LedgerEntry, Order, Payment, StripeTransaction, TimelineEntry
from models.database import db
from models.ledger import LedgerKind
from models.states import AttemptState
from models.timeline import TimelineKind
from rules.money import show
from rules.stripe_facts import DisputeStatus, Movement
from services.books import fetching, settled
from services.books.months import Month
from services.context import settings
from services.live_mode import counts_as_real

_OF_MONEY = (
    TimelineKind.CAPTURED,
    TimelineKind.PAID,
    TimelineKind.REFUND,
    TimelineKind.DISPUTE,
    TimelineKind.PAGE_CLOSED,
)
_NOTHING = sa.literal_column("0", sa.BigInteger)
_NOUNS = {Movement.CHARGE: "payment", Movement.REFUND: "refunds", Movement.DISPUTE: "disputes"}


@dataclass(frozen=True)
class Finding:
    text: str
    order_id: str | None = None  # if the shop has that order


@dataclass(frozen=True)
class Comparison:
    up_to: datetime | None  # None if nothing of this month has been fetched
    is_whole: bool
    differences: list[Finding]
    explained: list[Finding]

    @property
    def agrees(self) -> bool:
        return self.up_to is not None and not self.differences


def compare(month: Month) -> Comparison:
    until = fetching.read_until()
    if until is None or until < month.start:
        return Comparison(None, False, [], [])
    differences, explained = list(_payouts_that_do_not_add_up(month)), list[Finding]()
    for row in db.session.execute(_unequal(month, until)):
        is_explained, finding = _judge(row)
        (explained if is_explained else differences).append(finding)
    return Comparison(until, until >= month.end + fetching.STRIPE_LAGS, differences, explained)


def _judge(row: Any) -> tuple[bool, Finding]:
    """`row` has both sides' sums, for this month and for all time."""
    order = row.order_id or row.made_for
    subject = f"The {_NOUNS[row.movement]} of {f'order {order}' if order else row.intent_id}"
    sign = 1 if row.movement == Movement.CHARGE else -1
    ours, theirs = (show(sign * int(it), row.currency) for it in (row.ours, row.theirs))
    reason, gap = None, row.all_ours - row.all_theirs
    if not gap:
        reason = "The rest is in another month."
    elif row.movement == Movement.DISPUTE and gap == row.in_dispute:
        reason = "Stripe holds the money while the dispute is open."
    elif row.movement == Movement.CHARGE and row.state == AttemptState.PROCESSING:
        reason = "The bank debit is still on its way."
    elif row.has_news:
        reason = "It has changed too lately to compare. Fetch again in an hour."
    text = f"{subject}: {ours} here, and {theirs} at Stripe ({row.intent_id})."
    unknown = "" if row.order_id else " The shop has no record of this payment."
    return bool(reason), Finding(f"{text} {reason}" if reason else text + unknown, row.order_id)


def _ours(*conditions: sa.ColumnElement[bool]) -> sa.Select[*tuple[Any, ...]]:
    movement = sa.case(
        (LedgerEntry.refund_id.is_not(None), Movement.REFUND.value),
        (LedgerEntry.dispute_id.is_not(None), Movement.DISPUTE.value),
        else_=Movement.CHARGE.value,
    )
    amounts = LedgerEntry.amount.label("ours"), _NOTHING.label("theirs")
    return (
        sa.select(Payment.intent_id, movement.label("movement"), LedgerEntry.currency, *amounts)
        .join_from(
            LedgerEntry,
            Payment,
            sa.and_(Payment.id == LedgerEntry.payment_id, Payment.order_id == LedgerEntry.order_id),
        )
        .where(Payment.intent_id.is_not(None), LedgerEntry.kind != LedgerKind.REPAYMENT)
        .where(counts_as_real(LedgerEntry.live), *conditions)
    )


def _theirs(*conditions: sa.ColumnElement[bool]) -> sa.Select[*tuple[Any, ...]]:
    row = StripeTransaction
    movement = sa.cast(row.movement, sa.Text).label("movement")
    amounts = _NOTHING.label("ours"), row.original_amount.label("theirs")
    return sa.select(
        row.intent_id, movement, row.original_currency.label("currency"), *amounts
    ).where(row.movement.in_(_NOUNS), row.live == settings().live, *conditions)


def _unequal(month: Month, until: datetime) -> sa.Select[*tuple[Any, ...]]:
    both = sa.union_all(
        _ours(month.has(LedgerEntry.at), LedgerEntry.at <= until),
        _theirs(month.has(StripeTransaction.at), StripeTransaction.at <= until, settled.IS_OURS),
    ).subquery()
    by = both.c.intent_id, both.c.movement, both.c.currency
    ours, theirs = sa.func.sum(both.c.ours), sa.func.sum(both.c.theirs)
    sums = sa.select(*by, ours.label("ours"), theirs.label("theirs"))
    unequal = sums.group_by(*by).having(ours != theirs).subquery()

    def at_any_time(side: sa.Select[*tuple[Any, ...]], name: str) -> sa.Label[int]:
        columns = side.selected_columns
        alike = (columns[key] == unequal.c[key] for key in ("intent_id", "movement", "currency"))
        total = sa.func.coalesce(sa.func.sum(columns[name]), 0)
        query = side.with_only_columns(total, maintain_column_froms=True).where(*alike)
        return query.correlate(unequal).scalar_subquery().label(f"all_{name}")

    in_dispute = sa.select(sa.func.sum(Dispute.amount)).join(Payment)
    in_dispute = in_dispute.where(
        Payment.intent_id == unequal.c.intent_id, Dispute.status == DisputeStatus.OPEN
    )
    news = sa.select(sa.func.count()).where(
        TimelineEntry.order_id == Order.id,
        TimelineEntry.what.in_(_OF_MONEY),
        TimelineEntry.at > until - fetching.STRIPE_LAGS,
    )
    named = sa.select(sa.func.max(StripeTransaction.made_for))
    named = named.where(StripeTransaction.intent_id == unequal.c.intent_id)
    return (
        sa.select(
            unequal,
            at_any_time(_ours(), "ours"),
            at_any_time(_theirs(), "theirs"),
            in_dispute.scalar_subquery().label("in_dispute"),
            news.scalar_subquery().label("has_news"),
            named.scalar_subquery().label("made_for"),
            Attempt.state,
            Order.public_id.label("order_id"),
        )
        .outerjoin_from(unequal, Attempt, Attempt.intent_id == unequal.c.intent_id)
        .outerjoin(Order, Order.id == Attempt.order_id)
        .order_by(Order.id, unequal.c.intent_id, unequal.c.movement)
    )


def _payouts_that_do_not_add_up(month: Month) -> Iterator[Finding]:
    # Stripe moves what was in a payout that failed to a later one.
    opened = [
        it
        for it in settled.payouts(month)
        if it.is_opened and it.status not in ("failed", "canceled")
    ]
    row = StripeTransaction
    net = sa.select(row.payout_id, sa.func.sum(row.amount - row.fee)).group_by(row.payout_id)
    found = dict(
        db.session.execute(net.where(settled.is_in([it.stripe_id for it in opened]))).all()
    )
    for payout in opened:
        if (inside := int(found.get(payout.stripe_id, 0))) != payout.amount:
            paid, listed = (show(each, payout.currency) for each in (payout.amount, inside))
            yield Finding(
                f"Payout {payout.stripe_id} is of {paid}, but Stripe lists {listed} in it."
            )
