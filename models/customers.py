"""Who has bought."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class Customer(Base):
    """One for each email address that has a paid order."""

    __tablename__ = "customers"

    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str | None]
    created_at: Mapped[datetime]
