"""Compare a month's ledger with Stripe's balance transactions, payment by payment.

Both are in the currency that the buyer paid in. The two may rightly date a movement differently:
Stripe takes a disputed amount at once, and the ledger only when the dispute is lost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from models import (
    Attempt,
    Dispute,
    LedgerEntry,
    Order,
    Payment,
    Payout,
    Refund,
    StripeTransaction,
    TimelineEntry,
)
from models.database import db
from models.ledger import LedgerKind
from models.states import AttemptState, RefundState
from models.timeline import TimelineKind
from rules.money import show
from rules.stripe_facts import DisputeStatus, Movement
from services.books import fetching, sales, settled
from services.books.months import Month
from services.context import accounts
from services.live_mode import counts_as_real

# The timeline entries that are written when the shop learns of each sort of movement.
_NEWS_OF = {
    Movement.CHARGE: (TimelineKind.CAPTURED, TimelineKind.PAID, TimelineKind.PAGE_CLOSED),
    Movement.REFUND: (TimelineKind.REFUND,),
    Movement.DISPUTE: (TimelineKind.DISPUTE,),
}
_NOTHING = sa.literal_column("0", sa.BigInteger)
_NOUNS = {Movement.CHARGE: "payment", Movement.REFUND: "refunds", Movement.DISPUTE: "disputes"}


@dataclass(frozen=True)
class Finding:
    text: str
    order_id: str | None = None  # if the shop has that order


@dataclass(frozen=True)
class Comparison:
    up_to: datetime | None = None  # None if this month has not been fetched
    is_whole: bool = False
    differences: list[Finding] = field(default_factory=list)
    explained: list[Finding] = field(default_factory=list)
    not_compared: list[Finding] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return self.up_to is not None and not (self.differences or self.not_compared)


def compare(month: Month, payouts: Sequence[Payout] | None = None) -> Comparison:
    """Give the month's `payouts` if they have been read already."""
    read = fetching.what_is_read()
    if read is None or not read.start <= month.start <= read.end:
        return Comparison()
    found = Comparison(read.end, read.end >= month.end + fetching.STRIPE_LAGS)
    for row in db.session.execute(_unequal(month, read.end)):
        if reason := _explanation(row):
            found.explained.append(_finding(row, reason))
        elif row.has_news:
            found.not_compared.append(
                _finding(row, "It has only just changed. Fetch again in an hour.")
            )
        else:
            unknown = "" if row.order_id else "The shop has no record of this payment."
            found.differences.append(_finding(row, unknown))
    _compare_payouts(settled.payouts(month) if payouts is None else payouts, found)
    return found


def _explanation(row: Any) -> str | None:
    """`row` has both sides' sums, for this month and for all time."""
    gap = row.all_ours - row.all_theirs
    if not gap:
        return "The rest is in another month."
    if row.movement == Movement.DISPUTE and gap == row.in_dispute:
        return "Stripe holds the money while the dispute is open."
    if row.movement == Movement.REFUND and -gap == row.pending:
        return "Stripe has accepted a refund that it has yet to send."
    if row.movement == Movement.CHARGE and row.state == AttemptState.PROCESSING:
        return "The bank debit is still on its way."
    return None


def _finding(row: Any, remark: str) -> Finding:
    order = row.order_id or row.made_for
    subject = f"The {_NOUNS[row.movement]} of {f'order {order}' if order else row.intent_id}"
    sign = 1 if row.movement == Movement.CHARGE else -1
    ours, theirs = (show(sign * int(it), row.currency) for it in (row.ours, row.theirs))
    text = f"{subject}: {ours} here, and {theirs} at Stripe ({row.intent_id}). {remark}"
    return Finding(text.strip(), row.order_id)


def _ours(*conditions: sa.ColumnElement[bool]) -> sa.Select[*tuple[Any, ...]]:
    amounts = LedgerEntry.amount.label("ours"), _NOTHING.label("theirs")
    return (
        sa.select(Payment.intent_id, sales.CAUSE.label("movement"), LedgerEntry.currency, *amounts)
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
    ).where(row.movement.in_(_NOUNS), row.live == accounts().live, *conditions)


def _unequal(month: Month, until: datetime) -> sa.Select[*tuple[Any, ...]]:
    """The payments whose sums for the month differ between the ledger and Stripe.

    The ledger may be ahead of the last fetch, or may have caught up because of it. So a payment
    agrees if Stripe's sum matches the ledger's either now or at the time of that fetch.
    """
    by_then = sa.case((LedgerEntry.at <= until, LedgerEntry.amount), else_=0).label("ours_by_then")
    both = sa.union_all(
        _ours(month.has(LedgerEntry.at)).add_columns(by_then),
        _theirs(
            month.has(StripeTransaction.at), StripeTransaction.at <= until, settled.IS_OURS
        ).add_columns(_NOTHING.label("ours_by_then")),
    ).subquery()
    by = both.c.intent_id, both.c.movement, both.c.currency
    ours, theirs = sa.func.sum(both.c.ours), sa.func.sum(both.c.theirs)
    sums = sa.select(*by, ours.label("ours"), theirs.label("theirs")).group_by(*by)
    unequal = sums.having(ours != theirs, sa.func.sum(both.c.ours_by_then) != theirs).subquery()

    def at_any_time(side: sa.Select[*tuple[Any, ...]], name: str) -> sa.Label[int]:
        columns = side.selected_columns
        alike = (columns[key] == unequal.c[key] for key in ("intent_id", "movement", "currency"))
        total = sa.func.coalesce(sa.func.sum(columns[name]), 0)
        query = side.with_only_columns(total, maintain_column_froms=True).where(*alike)
        return query.correlate(unequal).scalar_subquery().label(f"all_{name}")

    def of_its_payment(model: Any, condition: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
        total = sa.select(sa.func.sum(model.amount)).join(Payment)
        return total.where(Payment.intent_id == unequal.c.intent_id, condition).scalar_subquery()

    is_of_it = (
        sa.and_(unequal.c.movement == movement.value, TimelineEntry.what.in_(kinds))
        for movement, kinds in _NEWS_OF.items()
    )
    news = (
        sa.select(sa.func.count())
        .select_from(TimelineEntry)
        .where(
            TimelineEntry.order_id == Order.id,
            TimelineEntry.at > until - fetching.STRIPE_LAGS,
            sa.or_(*is_of_it),
        )
    )
    named = sa.select(sa.func.max(StripeTransaction.made_for))
    named = named.where(StripeTransaction.intent_id == unequal.c.intent_id)
    return (
        sa.select(
            unequal,
            at_any_time(_ours(), "ours"),
            at_any_time(_theirs(), "theirs"),
            of_its_payment(Dispute, Dispute.status == DisputeStatus.OPEN).label("in_dispute"),
            of_its_payment(Refund, Refund.state == RefundState.PENDING).label("pending"),
            news.scalar_subquery().label("has_news"),
            named.scalar_subquery().label("made_for"),
            Attempt.state,
            Order.public_id.label("order_id"),
        )
        .outerjoin_from(unequal, Attempt, Attempt.intent_id == unequal.c.intent_id)
        .outerjoin(Order, Order.id == Attempt.order_id)
        .order_by(Order.id, unequal.c.intent_id, unequal.c.movement)
    )


def _compare_payouts(of_the_month: Sequence[Payout], found: Comparison) -> None:
    # Stripe moves what was in a payout that failed to a later one.
    payouts = [it for it in of_the_month if it.status not in ("failed", "canceled")]
    row = StripeTransaction
    net = sa.select(row.payout_id, sa.func.sum(row.amount - row.fee)).group_by(row.payout_id)
    sums = dict(
        db.session.execute(net.where(settled.is_in([it.stripe_id for it in payouts]))).all()
    )
    for payout in payouts:
        name, inside = f"Payout {payout.stripe_id}", int(sums.get(payout.stripe_id, 0))
        if payout.is_opened and inside != payout.amount:
            paid, listed = (show(each, payout.currency) for each in (payout.amount, inside))
            found.differences.append(
                Finding(f"{name} is of {paid}, but Stripe lists {listed} in it.")
            )
        elif payout.can_be_opened and not payout.is_opened:
            found.not_compared.append(Finding(f"{name} has yet to be opened."))
