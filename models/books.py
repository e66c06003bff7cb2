"""What a month's close needs beside the ledger: its bounds, and a copy of Stripe's own books."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Money, Value
from rules.closing import Closing
from rules.stripe_facts import Movement


class MonthRow(Base):
    """A month that has begun. It freezes the facts that later edits could otherwise change."""

    __tablename__ = "months"

    name: Mapped[str] = mapped_column(unique=True)  # 2030-01
    starts_at: Mapped[datetime]  # by the time zone that the shop had then
    closing: Mapped[Closing | None] = mapped_column(Value(Closing))  # once it is over


class ListName(StrEnum):
    REFUNDS = "refunds"
    DISPUTES = "disputes"
    TRANSACTIONS = "transactions"
    PAYOUTS = "payouts"


class StripeList(Base):
    """How far one of Stripe's lists has been read."""

    __tablename__ = "stripe_lists"
    __table_args__ = (sa.UniqueConstraint("name", "live"),)

    name: Mapped[ListName]
    live: Mapped[bool]
    # Everything that Stripe created between these two times has been read.
    read_from: Mapped[datetime | None]
    read_until: Mapped[datetime | None]
    # Of the latest fetch, which goes back from `until` to `since`.
    fetches: Mapped[int] = mapped_column(default=0)
    since: Mapped[datetime]
    until: Mapped[datetime]
    reached: Mapped[datetime]
    rows_read: Mapped[int] = mapped_column(default=0)
    is_under_way: Mapped[bool] = mapped_column(default=False)


class StripeTransaction(Base):
    """A balance transaction. Its columns are those of rules.stripe_facts.TransactionFact."""

    __tablename__ = "stripe_transactions"

    stripe_id: Mapped[str] = mapped_column(unique=True)
    live: Mapped[bool]
    at: Mapped[datetime] = mapped_column(index=True)
    movement: Mapped[Movement]
    type: Mapped[str]
    amount: Mapped[Money]
    fee: Mapped[Money]
    currency: Mapped[str]
    original_amount: Mapped[Money]
    original_currency: Mapped[str]
    source_id: Mapped[str | None]
    intent_id: Mapped[str | None] = mapped_column(index=True)
    made_for: Mapped[str | None]
    # Stripe's id of the payout that took it to the bank.
    payout_id: Mapped[str | None] = mapped_column(index=True)


class Payout(Base):
    __tablename__ = "payouts"

    stripe_id: Mapped[str] = mapped_column(unique=True)
    live: Mapped[bool]
    at: Mapped[datetime] = mapped_column(index=True)
    arrives_at: Mapped[datetime]
    amount: Mapped[Money]
    currency: Mapped[str]
    status: Mapped[str]
    # Stripe says what is in an automatic payout, once it has worked that out.
    can_be_opened: Mapped[bool]
    is_opened: Mapped[bool] = mapped_column(default=False)
