"""People who came through the door."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class Arrival(Base):
    __tablename__ = "arrivals"

    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id"), index=True)
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    # None when only the booking is known: "two of this party", or imported history.
    seat_id: Mapped[int | None] = mapped_column(sa.ForeignKey("seats.id"), unique=True)
    at: Mapped[datetime | None]  # None if an imported file did not say
    by: Mapped[str]
    # Chosen by the phone, so that a request that it repeats is one arrival.
    scan_id: Mapped[str | None]
