"""People who came through the door, and files of bookings from elsewhere."""

import re
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import AppendOnly, Base, only_where
from models.catalogue import ClassDate

BY_PHONE = "phone-"


class Arrival(AppendOnly):
    """A scan that let someone in. It counts unless it has been undone."""

    __tablename__ = "arrivals"
    __table_args__ = (sa.Index("clashes", "at", **only_where("clash IS NOT NULL")),)

    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id"), index=True)
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    # None when only the booking is known: "two of this party", or imported history.
    seat_id: Mapped[int | None] = mapped_column(sa.ForeignKey("seats.id"), index=True)
    at: Mapped[datetime | None]  # None if an imported file did not say
    by: Mapped[str]
    # Chosen by whoever scans, so that a request that they repeat is one arrival.
    scan_id: Mapped[str | None]
    # Why the shop would have refused it, if a phone with no signal let them in.
    clash: Mapped[str | None]

    @property
    def key(self) -> str:
        """The id by which a phone knows it: the phone's own for its scans, or else the row's."""
        found = re.fullmatch(rf"{BY_PHONE}[\w-]{{1,80}}", self.scan_id or "", re.ASCII)
        return found[0] if found else str(self.id)


class UndoneArrival(AppendOnly):
    __tablename__ = "undone_arrivals"

    arrival_id: Mapped[int] = mapped_column(sa.ForeignKey("arrivals.id"), unique=True)
    at: Mapped[datetime]
    by: Mapped[str]


ARRIVAL_COUNTS = ~sa.exists().where(UndoneArrival.arrival_id == Arrival.id).correlate_except(
    UndoneArrival
)


class Upload(Base):
    """A file that is being imported through the dashboard."""

    __tablename__ = "uploads"

    # The date that a file of bookings is for. A file of customers has none.
    date_id: Mapped[int | None] = mapped_column(sa.ForeignKey("dates.id"))
    name: Mapped[str]
    content: Mapped[bytes | None] = mapped_column(deferred=True)  # dropped once it is imported
    # What staff have said about it, as rules.importing.layout.Answers.
    answers: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON(none_as_null=True))
    by: Mapped[str]
    created_at: Mapped[datetime]
    # None until staff confirm the preview.
    progress: Mapped[int | None]
    outcome: Mapped[str | None]
    succeeded: Mapped[bool] = mapped_column(default=False)

    date: Mapped[ClassDate | None] = relationship()
