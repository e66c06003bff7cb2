"""How an order is paid, and paid back: attempts, declines, payments, refunds and disputes."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money, Value, only_where
from models.orders import Order
from models.states import (
    OWED_REFUNDS,
    REFUNDS_FOR_STAFF,
    SENT_REFUNDS,
    AttemptState,
    PaymentState,
    RefundState,
)
from rules.checkout_request import Terms
from rules.plans import SavedCard
from rules.stripe_facts import DisputeStatus
from rules.tax import StripeTax
from rules.verdict import Reason
from rules.wording import spaced

TEST_SESSION = "cs_test_"  # how the id of a Checkout Session begins in Stripe's test mode


class Attempt(Base):
    """One try at paying an order: a Checkout Session, or a charge of a saved card.

    The row is committed before Stripe is called.
    """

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
    # The hour it was made in. The page's expiry follows from it, so a resent request is the same.
    bucket: Mapped[int]
    # The id of the saved card, if this is a charge. A charge has no page.
    charged_card: Mapped[str | None]
    # Set when a charge is declined: True if trying the card again could not help.
    is_decline_final: Mapped[bool | None]
    session_id: Mapped[str | None] = mapped_column(unique=True)
    intent_id: Mapped[str | None] = mapped_column(unique=True)
    url: Mapped[str | None]
    # While the buyer has a voucher to pay, or a bank account to verify.
    next_step_url: Mapped[str | None]
    created_at: Mapped[datetime]

    # Whether money could still come through it, when Stripe was last read.
    may_be_paid: Mapped[bool] = mapped_column(default=False)
    # The buyer is back from the page, and Stripe has not been read since.
    buyer_returned: Mapped[bool] = mapped_column(default=False)
    # Whether its session's id opens the order's page. That ends when the order's token changes.
    leads_to_order: Mapped[bool] = mapped_column(default=True)
    # The sweep's watch: how far its gap has grown, and when Stripe was last read, and is next.
    checks: Mapped[int] = mapped_column(default=0)
    checked_at: Mapped[datetime | None]
    next_check_at: Mapped[datetime | None]

    order: Mapped[Order] = relationship(back_populates="attempts")

    @property
    def payment(self) -> "Payment | None":
        return next((each for each in self.order.payments if each.attempt_id == self.id), None)

    @property
    def method(self) -> str:
        return self.terms["method"]

    @property
    def is_a_test(self) -> bool:
        """Cash makes an order live, even if a page was opened for it in test mode first."""
        return not self.order.live or (self.session_id or "").startswith(TEST_SESSION)

    @property
    def awaits_page(self) -> bool:
        """Whether its Checkout Session has yet to be created. A charge never has one."""
        return self.state is AttemptState.CREATING and not self.charged_card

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
    TRANSFER = "transfer"
    CARD_READER = "card_reader"
    GIFT_CARD = "gift_card"
    IMPORTED = "imported"

    @property
    def is_by_hand(self) -> bool:
        return self in BY_HAND

    @property
    def how(self) -> str:
        """The words that follow "paid", such as "in cash"."""
        return BY_HAND.get(self) or f"by {spaced(self)}"


# The ways in which staff take money themselves.
BY_HAND = {
    PaymentKind.CASH: "in cash",
    PaymentKind.TRANSFER: "by bank transfer",
    PaymentKind.CARD_READER: "by card reader",
}


class Payment(Base):
    """Money that was offered for an order, with our verdict on it. One that is kept is a tender."""

    __tablename__ = "payments"
    __table_args__ = (
        sa.Index(
            "one_tender_of_a_kind",
            "order_id",
            "kind",
            unique=True,
            **only_where("returned_for IS NULL"),
        ),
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
    stripe_tax: Mapped[StripeTax | None] = mapped_column(Value(StripeTax))
    method: Mapped[str | None]
    card_country: Mapped[str | None]
    # Of a payment for a membership.
    stripe_customer: Mapped[str | None]
    saved_card: Mapped[SavedCard | None] = mapped_column(Value(SavedCard))
    # After a few of these the idempotency key changes, since Stripe replays an error.
    server_errors: Mapped[int] = mapped_column(default=0)
    # Whether the buyer has seen the refusal's dialog, and whether its email has been queued.
    refusal_shown: Mapped[bool] = mapped_column(default=False)
    refusal_mailed: Mapped[bool] = mapped_column(default=False)
    # How much has gone back beyond its amount. It is cleared when staff have noted it.
    overpaid: Mapped[Money] = mapped_column(default=0, index=True)
    created_at: Mapped[datetime]

    order: Mapped[Order] = relationship(back_populates="payments")
    attempt: Mapped[Attempt | None] = relationship()
    refunds: Mapped[list["Refund"]] = relationship(back_populates="payment", order_by="Refund.id")
    disputes: Mapped[list["Dispute"]] = relationship(
        back_populates="payment", order_by="Dispute.id"
    )

    @property
    def kept(self) -> bool:
        return self.returned_for is None

    @property
    def is_gift_card(self) -> bool:
        return self.kind is PaymentKind.GIFT_CARD

    @property
    def lost(self) -> int:
        """What disputes have taken back."""
        return sum(dispute.loss for dispute in self.disputes)

    @property
    def gone(self) -> int:
        """What has really gone back, by any way."""
        return self.lost + sum(refund.amount for refund in self.refunds if refund.is_sent)

    @property
    def promised(self) -> int:
        """What has gone back, is on its way, is owed, or is for staff to decide on."""
        needed = (each for each in self.refunds if each.state is not RefundState.UNNEEDED)
        return self.lost + sum(refund.amount for refund in needed)

    @property
    def refundable(self) -> int:
        return max(0, self.amount - self.promised) if self.state is PaymentState.CAPTURED else 0

    @property
    def withheld(self) -> int:
        """What the buyer is owed, but a dispute keeps us from sending."""
        return sum(each.amount for each in self.refunds if each.state is RefundState.WITHHELD)

    @property
    def owed(self) -> int:
        return sum(refund.amount for refund in self.refunds if refund.is_owed)

    @property
    def is_in_dispute(self) -> bool:
        return any(dispute.status is DisputeStatus.OPEN for dispute in self.disputes)

    @property
    def frozen_by_dispute(self) -> bool:
        """Whether Stripe would refuse a refund. That can go on after a dispute is lost."""
        return any(dispute.blocks_refunds for dispute in self.disputes)

    @property
    def awaits_dispute(self) -> bool:
        """Whether refunds must wait for an open dispute to end."""
        return self.is_in_dispute and self.frozen_by_dispute


class Refund(Base):
    __tablename__ = "refunds"

    # In the refund's idempotency key and metadata. None for one made in Stripe's dashboard.
    public_id: Mapped[str | None] = mapped_column(unique=True)
    stripe_id: Mapped[str | None] = mapped_column(unique=True)
    payment_id: Mapped[int] = mapped_column(sa.ForeignKey("payments.id"), index=True)
    state: Mapped[RefundState] = mapped_column(index=True)
    amount: Mapped[Money]
    # The lines that it was asked for. It is empty if they are not known.
    line_ids: Mapped[list[int]] = mapped_column(sa.JSON, default=list)
    by_hand: Mapped[bool] = mapped_column(default=False)  # staff pay it themselves
    failure: Mapped[str | None]
    # Another email tells the buyer of it.
    quiet: Mapped[bool] = mapped_column(default=False)
    # After a few of these the idempotency key changes, since Stripe replays an error.
    server_errors: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime]

    payment: Mapped[Payment] = relationship(back_populates="refunds")

    @property
    def is_sent(self) -> bool:
        return self.state in SENT_REFUNDS

    @property
    def is_sent_or_queued(self) -> bool:
        return self.is_sent or self.state is RefundState.REQUESTED

    @property
    def is_to_gift_card(self) -> bool:
        return self.payment.is_gift_card and not self.by_hand

    @property
    def is_repaid_another_way(self) -> bool:
        """Whether staff repaid by hand what was paid through Stripe or by gift card."""
        return self.by_hand and not self.payment.kind.is_by_hand

    @property
    def is_owed(self) -> bool:
        return self.state in OWED_REFUNDS

    @property
    def is_for_staff(self) -> bool:
        return self.state in REFUNDS_FOR_STAFF


class Dispute(Base):
    __tablename__ = "disputes"

    # None for one that format 1 recorded, until Stripe is next read.
    stripe_id: Mapped[str | None] = mapped_column(unique=True)
    payment_id: Mapped[int] = mapped_column(sa.ForeignKey("payments.id"), index=True)
    status: Mapped[DisputeStatus]
    amount: Mapped[Money]
    blocks_refunds: Mapped[bool]
    # Its status is news that staff have yet to deal with.
    needs_staff: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]

    payment: Mapped[Payment] = relationship(back_populates="disputes")

    @property
    def loss(self) -> int:
        return self.amount if self.status is DisputeStatus.LOST else 0

    def agrees_with(self, at_stripe: DisputeStatus) -> bool:
        """During an appeal, the money of a lost dispute stays lost."""
        appealed = self.status is DisputeStatus.LOST and at_stripe is DisputeStatus.OPEN
        return appealed or self.status is at_stripe
