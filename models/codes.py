"""Nurture codes, and each time that one was reserved."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money, only_where
from models.orders import Order
from models.states import CodeState
from rules.verdict import Reason


class Code(Base):
    __tablename__ = "codes"
    __table_args__ = (sa.CheckConstraint("(percent IS NULL) <> (amount IS NULL)", name="one_kind"),)

    code: Mapped[str] = mapped_column(unique=True)
    state: Mapped[CodeState]
    percent: Mapped[int | None]
    amount: Mapped[Money | None]
    currency: Mapped[str | None]
    email: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    created_at: Mapped[datetime]
    # The key of the nurture job that sends it.
    sent_by: Mapped[str | None] = mapped_column(unique=True)

    def state_at(self, now: datetime) -> CodeState:
        """A code that is reserved when its time runs out is still honoured."""
        out_of_time = self.expires_at is not None and self.expires_at <= now
        return (
            CodeState.EXPIRED if out_of_time and self.state is CodeState.AVAILABLE else self.state
        )


class Reservation(Base):
    __tablename__ = "reservations"
    __table_args__ = (
        sa.Index("one_reservation", "code_id", unique=True, **only_where("released_at IS NULL")),
    )

    code_id: Mapped[int] = mapped_column(sa.ForeignKey("codes.id"), index=True)
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), unique=True)
    reserved_at: Mapped[datetime]
    released_at: Mapped[datetime | None]
    released_for: Mapped[Reason | None]
    changed_at: Mapped[datetime] = mapped_column(index=True)

    code: Mapped[Code] = relationship(lazy="joined", innerjoin=True)
    order: Mapped[Order] = relationship(back_populates="reservation")
