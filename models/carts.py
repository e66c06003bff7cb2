"""What each visitor has chosen and typed."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class CartRow(Base):
    """Its columns are explained in services.checkout.saved_cart."""

    __tablename__ = "carts"

    browser: Mapped[str] = mapped_column(unique=True)
    products: Mapped[list[str]]
    seats: Mapped[dict[str, int]]
    code: Mapped[str]
    gift_card: Mapped[str]
    email: Mapped[str]
    name: Mapped[str]
    billing: Mapped[dict[str, str]] = mapped_column(sa.JSON)
    wants_offers: Mapped[bool]
    keeps_credits: Mapped[bool]
    guests: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    ticks: Mapped[dict[str, str]] = mapped_column(sa.JSON)
    has_corrections: Mapped[bool]
    paid_order_id: Mapped[int]
    retrying: Mapped[str | None]
    changed_at: Mapped[datetime] = mapped_column(index=True)
