"""Discount codes, and each time that one was reserved."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money
from models.orders import Order
from rules.verdict import Reason


class CodeState(StrEnum):
    """It follows from a code's counts, and is not stored."""

    AVAILABLE = "available"
    RESERVED = "reserved"
    REDEEMED = "redeemed"
    EXPIRED = "expired"


class Code(Base):
    __tablename__ = "codes"
    __table_args__ = (
        sa.CheckConstraint("(percent IS NULL) <> (amount IS NULL)", name="one_kind"),
        sa.CheckConstraint(
            "0 <= redeemed AND redeemed <= taken AND (uses IS NULL OR taken <= uses)",
            name="not_overused",
        ),
    )

    code: Mapped[str] = mapped_column(unique=True)
    percent: Mapped[int | None]
    amount: Mapped[Money | None]
    currency: Mapped[str | None]
    products: Mapped[list[str]]  # if empty, it is for every product
    email: Mapped[str | None]
    uses: Mapped[int | None]  # None for no limit
    per_customer: Mapped[int | None]
    # `taken` counts uses that are reserved or redeemed. Only services.grants.codes changes these.
    taken: Mapped[int] = mapped_column(default=0)
    redeemed: Mapped[int] = mapped_column(default=0)
    starts_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    # The key of the nurture job that sends it.
    sent_by: Mapped[str | None] = mapped_column(unique=True)

    def has_ended(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def state_at(self, now: datetime) -> CodeState:
        """A use that is reserved when its time runs out is still honoured."""
        if self.taken == self.uses:
            return CodeState.REDEEMED if self.redeemed == self.uses else CodeState.RESERVED
        return CodeState.EXPIRED if self.has_ended(now) else CodeState.AVAILABLE


def state_of_code(now: datetime) -> sa.ColumnElement[str]:
    """`Code.state_at`, in SQL."""
    return sa.case(
        (Code.redeemed == Code.uses, CodeState.REDEEMED.value),
        (Code.taken == Code.uses, CodeState.RESERVED.value),
        (Code.expires_at <= now, CodeState.EXPIRED.value),
        else_=CodeState.AVAILABLE.value,
    )


class Reservation(Base):
    __tablename__ = "reservations"

    code_id: Mapped[int] = mapped_column(sa.ForeignKey("codes.id"), index=True)
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), unique=True)
    reserved_at: Mapped[datetime]
    released_at: Mapped[datetime | None]
    released_for: Mapped[Reason | None]
    changed_at: Mapped[datetime] = mapped_column(index=True)

    code: Mapped[Code] = relationship(lazy="joined", innerjoin=True)
    order: Mapped[Order] = relationship(back_populates="reservation")
