"""Our record of Stripe's side: pages, declines, payments and refunds."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money, only_where
from models.orders import Order
from models.states import AttemptState, PaymentState, RefundState
from rules.checkout_request import Terms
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
    at: Mapped[datetime]

    order: Mapped[Order] = relationship(back_populates="declines")


class PaymentKind(StrEnum):
    STRIPE = "stripe"
    FREE = "free"
    CASH = "cash"
    IMPORTED = "imported"


class Dispute(StrEnum):
    """In the order in which a dispute can pass through them."""

    OPEN = "open"
    LOST = "lost"
    WON = "won"


class Payment(Base):
    """Money that was offered for an order, with our verdict on it."""

    __tablename__ = "payments"
    __table_args__ = (
        sa.Index(None, "dispute", **only_where("dispute IS NOT NULL")),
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
    dispute: Mapped[Dispute | None]
    # The stage of the dispute that staff have dealt with.
    dispute_seen: Mapped[Dispute | None]
    server_errors: Mapped[int] = mapped_column(default=0)
    refusal_shown: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]

    order: Mapped[Order] = relationship(back_populates="payments")
    attempt: Mapped[Attempt | None] = relationship(back_populates="payment")
    refunds: Mapped[list["Refund"]] = relationship(back_populates="payment", order_by="Refund.id")

    @property
    def kept(self) -> bool:
        return self.returned_for is None

    @property
    def refunded(self) -> int:
        return sum(refund.amount for refund in self.refunds if refund.stands)

    @property
    def refundable(self) -> int:
        return max(0, self.amount - self.refunded) if self.state is PaymentState.CAPTURED else 0

    @property
    def frozen_by_dispute(self) -> bool:
        return self.dispute in (Dispute.OPEN, Dispute.LOST)

    @property
    def is_with_staff(self) -> bool:
        """Sending the money back again by ourselves would only fail again."""
        bounced = any(refund.state is RefundState.FAILED for refund in self.refunds)
        return bounced or self.frozen_by_dispute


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
    # When staff dealt with its failure.
    mended_at: Mapped[datetime | None]
    server_errors: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime]

    payment: Mapped[Payment] = relationship(back_populates="refunds")

    @property
    def stands(self) -> bool:
        return self.state not in (RefundState.FAILED, RefundState.UNNEEDED)

    @property
    def is_owed(self) -> bool:
        return self.state is RefundState.FAILED and not self.mended_at
