"""People who asked for offers, and the steps by which they are sent."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Money


class Subscriber(Base):
    __tablename__ = "subscribers"
    # Ids are never reused, since queued mail names a subscriber by id.
    __table_args__ = ({"sqlite_autoincrement": True},)

    email: Mapped[str] = mapped_column(unique=True)
    source: Mapped[str]
    language: Mapped[str | None]
    asked_at: Mapped[datetime]
    confirmed_at: Mapped[datetime | None]
    unsubscribed_at: Mapped[datetime | None]


class NurtureStep(Base):
    __tablename__ = "nurture_steps"
    __table_args__ = ({"sqlite_autoincrement": True},)

    hours: Mapped[int]  # after the address is confirmed
    subject: Mapped[str]
    message: Mapped[str]
    percent: Mapped[int | None]
    amount: Mapped[Money | None]
    currency: Mapped[str | None]
    valid_days: Mapped[int]
