"""Our record of Stripe's side: pages, declines, payments, refunds and disputes."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money, only_where
from models.orders import Order
from models.states import STANDING_REFUNDS, AttemptState, PaymentState, RefundState
from rules.checkout_request import Terms
from rules.stripe_facts import DisputeStatus
from rules.verdict import Reason


class Attempt(Base):
    """One Stripe Checkout page for an order."""

    __tablename__ = "attempts"
    __table_args__ = (
        # Partial, or SQLite reads the whole table to find the few rows that have a value.
        sa.Index(None, "next_check_at", **only_where("next_check_at IS NOT NULL")),
        sa.Index(
            "one_live_attempt",
            "order_id",
            unique=True,
            **only_where("state IN ('creating', 'open', 'closing', 'processing')"),
        ),
    )

    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    state: Mapped[AttemptState]
    terms: Mapped[Terms] = mapped_column(sa.JSON)
    bucket: Mapped[int]
    session_id: Mapped[str | None] = mapped_column(unique=True)
    intent_id: Mapped[str | None] = mapped_column(unique=True)
    url: Mapped[str | None]
    # While the buyer has a voucher to pay, or a bank account to verify.
    next_step_url: Mapped[str | None]
    created_at: Mapped[datetime]

    # When Stripe was last read, money could still come through this page.
    may_be_paid: Mapped[bool] = mapped_column(default=False)
    # The buyer is back from the page, and Stripe has not been read since.
    buyer_returned: Mapped[bool] = mapped_column(default=False)
    checks: Mapped[int] = mapped_column(default=0)
    checked_at: Mapped[datetime | None]
    next_check_at: Mapped[datetime | None]

    order: Mapped[Order] = relationship(back_populates="attempts")
    payment: Mapped["Payment | None"] = relationship(back_populates="attempt")

    @property
    def method(self) -> str:
        return self.terms["method"]

    @property
    def reached_stripe(self) -> bool:
        return bool(self.session_id or self.intent_id)


class Decline(Base):
    __tablename__ = "declines"

    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    stripe_id: Mapped[str] = mapped_column(unique=True)
    code: Mapped[str]
    card_country: Mapped[str | None]
    at: Mapped[datetime] = mapped_column(index=True)

    order: Mapped[Order] = relationship(back_populates="declines")


class PaymentKind(StrEnum):
    STRIPE = "stripe"
    FREE = "free"
    CASH = "cash"
    IMPORTED = "imported"


class Payment(Base):
    """Money that was offered for an order, with our verdict on it."""

    __tablename__ = "payments"
    __table_args__ = (
        sa.Index("one_kept_payment", "order_id", unique=True, **only_where("returned_for IS NULL")),
    )

    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    attempt_id: Mapped[int | None] = mapped_column(sa.ForeignKey("attempts.id"), unique=True)
    kind: Mapped[PaymentKind]
    state: Mapped[PaymentState]
    # The verdict: None to keep the payment, or why it goes back.
    returned_for: Mapped[Reason | None] = mapped_column(index=True)
    intent_id: Mapped[str | None] = mapped_column(unique=True)
    amount: Mapped[Money]
    currency: Mapped[str]
    tax: Mapped[Money | None]  # included in the amount, if Stripe Tax worked it out
    method: Mapped[str | None]
    card_country: Mapped[str | None]
    server_errors: Mapped[int] = mapped_column(default=0)
    refusal_shown: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]

    order: Mapped[Order] = relationship(back_populates="payments")
    attempt: Mapped[Attempt | None] = relationship(back_populates="payment")
    refunds: Mapped[list["Refund"]] = relationship(back_populates="payment", order_by="Refund.id")
    disputes: Mapped[list["Dispute"]] = relationship(
        back_populates="payment", order_by="Dispute.id"
    )

    @property
    def kept(self) -> bool:
        return self.returned_for is None

    @property
    def refunded(self) -> int:
        return sum(refund.amount for refund in self.refunds if refund.stands)

    @property
    def lost(self) -> int:
        """What disputes have taken back."""
        return sum(each.amount for each in self.disputes if each.status is DisputeStatus.LOST)

    @property
    def withheld(self) -> int:
        """What the buyer is owed, and a dispute keeps us from sending."""
        return sum(refund.amount for refund in self.refunds if refund.is_withheld)

    @property
    def spoken_for(self) -> int:
        """All that has gone back or is to, by any way."""
        waiting = (refund for refund in self.refunds if refund.state is RefundState.WITHHELD)
        return self.refunded + self.lost + sum(refund.amount for refund in waiting)

    @property
    def refundable(self) -> int:
        return max(0, self.amount - self.spoken_for) if self.state is PaymentState.CAPTURED else 0

    @property
    def is_in_dispute(self) -> bool:
        return any(dispute.status is DisputeStatus.OPEN for dispute in self.disputes)

    @property
    def frozen_by_dispute(self) -> bool:
        """Stripe would refuse a refund. That can outlast a dispute that was lost."""
        return any(dispute.blocks_refunds for dispute in self.disputes)

    @property
    def awaits_dispute(self) -> bool:
        """Nobody may ask for a refund until an open dispute has ended."""
        return self.is_in_dispute and self.frozen_by_dispute

    @property
    def has_failed_refund(self) -> bool:
        return any(refund.state is RefundState.FAILED for refund in self.refunds)


class Refund(Base):
    __tablename__ = "refunds"

    # In the refund's idempotency key and metadata. None for one made in Stripe's dashboard.
    public_id: Mapped[str | None] = mapped_column(unique=True)
    stripe_id: Mapped[str | None] = mapped_column(unique=True)
    payment_id: Mapped[int] = mapped_column(sa.ForeignKey("payments.id"), index=True)
    state: Mapped[RefundState] = mapped_column(index=True)
    amount: Mapped[Money]
    # How much of a refund made in Stripe's dashboard is not yet matched to seats or products.
    unassigned: Mapped[Money] = mapped_column(default=0, index=True)
    failure: Mapped[str | None]
    # Another email tells the buyer of it.
    quiet: Mapped[bool] = mapped_column(default=False)
    # When one that failed, or is withheld, was paid another way.
    mended_at: Mapped[datetime | None]
    server_errors: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime]

    payment: Mapped[Payment] = relationship(back_populates="refunds")

    @property
    def stands(self) -> bool:
        return self.state in STANDING_REFUNDS

    @property
    def is_owed(self) -> bool:
        return self.state is RefundState.FAILED and not self.mended_at

    @property
    def is_withheld(self) -> bool:
        return self.state is RefundState.WITHHELD and not self.mended_at


class Dispute(Base):
    """Its status is a copy of Stripe's, which can move any way, so it is no state machine."""

    __tablename__ = "disputes"

    # None for one that format 1 recorded, until Stripe is next read.
    stripe_id: Mapped[str | None] = mapped_column(unique=True)
    payment_id: Mapped[int] = mapped_column(sa.ForeignKey("payments.id"), index=True)
    status: Mapped[DisputeStatus]
    amount: Mapped[Money]
    blocks_refunds: Mapped[bool]
    was_lost: Mapped[bool] = mapped_column(default=False)  # even if it has been won since
    # How much of the loss is not yet matched to seats or products.
    unassigned: Mapped[Money] = mapped_column(default=0)
    # Its status is news that staff have yet to deal with.
    needs_staff: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]

    payment: Mapped[Payment] = relationship(back_populates="disputes")

    def agrees_with(self, at_stripe: DisputeStatus) -> bool:
        """During an appeal, the money of a lost dispute stays lost."""
        appealed = self.status is DisputeStatus.LOST and at_stripe is DisputeStatus.OPEN
        return appealed or self.status is at_stripe
