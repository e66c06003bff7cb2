"""Waitlists, and credits for classes."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base
from models.catalogue import ClassDate
from models.orders import Line, Order
from models.states import CreditState, WaitlistState


class WaitlistEntry(Base):
    """A party on a date's waitlist. The row stays, so that nobody is made a second offer."""

    __tablename__ = "waitlist"
    __table_args__ = (sa.UniqueConstraint("date_id", "email"), sa.Index(None, "state", "date_id"))

    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id"))
    email: Mapped[str]
    name: Mapped[str | None]
    country: Mapped[str | None]
    seats: Mapped[int]
    state: Mapped[WaitlistState]
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id"))
    created_at: Mapped[datetime]

    date: Mapped[ClassDate] = relationship()
    order: Mapped[Order | None] = relationship()


class WaitlistRequest(Base):
    """Anyone can type any address, so this counts for nothing until its owner confirms it."""

    __tablename__ = "waitlist_requests"

    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id", ondelete="CASCADE"))
    email: Mapped[str]
    name: Mapped[str | None]
    seats: Mapped[int]
    secret: Mapped[str] = mapped_column(unique=True)  # a link needs our signature over it too
    created_at: Mapped[datetime]

    date: Mapped[ClassDate] = relationship()


class Wallet(Base):
    """Credits under one code: a class pack, or what was given for a cancelled seat."""

    __tablename__ = "wallets"

    code: Mapped[str] = mapped_column(unique=True)
    line_id: Mapped[int] = mapped_column(sa.ForeignKey("lines.id"), unique=True)
    classes: Mapped[list[str]]
    expires_at: Mapped[datetime]

    line: Mapped[Line] = relationship(back_populates="wallet")
    credits: Mapped[list["Credit"]] = relationship(back_populates="wallet", order_by="Credit.id")

    @property
    def unused(self) -> list["Credit"]:
        return [credit for credit in self.credits if credit.state is CreditState.AVAILABLE]


class Credit(Base):
    """One seat's worth."""

    __tablename__ = "credits"

    wallet_id: Mapped[int] = mapped_column(sa.ForeignKey("wallets.id"), index=True)
    state: Mapped[CreditState]
    # The seat that it is reserved for, or was spent on.
    line_id: Mapped[int | None] = mapped_column(sa.ForeignKey("lines.id"), unique=True)

    wallet: Mapped[Wallet] = relationship(back_populates="credits")
