"""Waitlists."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base
from models.catalogue import ClassDate
from models.orders import Order
from models.states import WaitlistState


class WaitlistEntry(Base):
    """A party on a date's waitlist. The row stays, so that nobody is made a second offer."""

    __tablename__ = "waitlist"
    __table_args__ = (sa.UniqueConstraint("date_id", "email"), sa.Index(None, "state", "date_id"))

    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id"))
    email: Mapped[str]
    name: Mapped[str | None]
    country: Mapped[str | None]
    language: Mapped[str | None]
    # The card's country if they named one, and the region that this gave them.
    card_from: Mapped[str | None]
    region: Mapped[str | None]
    seats: Mapped[int]
    state: Mapped[WaitlistState]
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id"))
    created_at: Mapped[datetime]

    date: Mapped[ClassDate] = relationship()
    order: Mapped[Order | None] = relationship()


class WaitlistRequest(Base):
    """A request to join, which counts for nothing until its email address is confirmed."""

    __tablename__ = "waitlist_requests"

    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id", ondelete="CASCADE"))
    email: Mapped[str]
    name: Mapped[str | None]
    seats: Mapped[int]
    country: Mapped[str | None]
    language: Mapped[str | None]
    card_from: Mapped[str | None]
    region: Mapped[str | None]
    secret: Mapped[str] = mapped_column(unique=True)  # a link needs our signature over it too
    created_at: Mapped[datetime]

    date: Mapped[ClassDate] = relationship()
