"""Where the money went."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import AppendOnly, Money
from models.orders import Order


class LedgerKind(StrEnum):
    SALE = "sale"
    REFUSED_PAYMENT = "refused_payment"  # taken, though it bought nothing
    REFUND = "refund"
    FAILED_REFUND = "failed_refund"
    REPAYMENT = "repayment"  # by hand, of money that came through Stripe
    LOST_DISPUTE = "lost_dispute"
    WON_DISPUTE = "won_dispute"
    # No money moves. What went back earlier has turned out to be for other lines.
    REALLOCATION = "reallocation"


class LedgerEntry(AppendOnly):
    """Money that came in or, with a negative amount, went out."""

    __tablename__ = "ledger"

    at: Mapped[datetime] = mapped_column(index=True)
    kind: Mapped[LedgerKind]
    amount: Mapped[Money]
    currency: Mapped[str]
    live: Mapped[bool]
    # False for a refused payment and its return, which are no part of the takings.
    of_sale: Mapped[bool]
    # Paid by or refunded to a gift card, so no money moved.
    on_gift_card: Mapped[bool] = mapped_column(default=False)
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    payment_id: Mapped[int] = mapped_column(sa.ForeignKey("payments.id"))
    refund_id: Mapped[int | None] = mapped_column(sa.ForeignKey("refunds.id"))
    dispute_id: Mapped[int | None] = mapped_column(sa.ForeignKey("disputes.id"))

    order: Mapped[Order] = relationship(back_populates="ledger")


class LedgerLine(AppendOnly):
    """One line's part in an entry of a sale. An entry's parts add up to its amount."""

    __tablename__ = "ledger_lines"

    entry_id: Mapped[int] = mapped_column(sa.ForeignKey("ledger.id"), index=True)
    # None for what went back beyond the price of every line, as a bank can make happen.
    line_id: Mapped[int | None] = mapped_column(sa.ForeignKey("lines.id"), index=True)
    amount: Mapped[Money]
    tax: Mapped[Money]  # inside the amount
