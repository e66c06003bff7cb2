"""What each owner has been told needs attention, or is about to be."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class Alert(Base):
    """It stores no text, so its email says what is true when sent, and names no erased buyer."""

    __tablename__ = "alerts"
    __table_args__ = (sa.UniqueConstraint("member_id", "concern"),)

    member_id: Mapped[int] = mapped_column(sa.ForeignKey("staff.id", ondelete="CASCADE"))
    concern: Mapped[str]  # the concern's kind and key
    since: Mapped[datetime]  # when it arose, or last came back
    missing_since: Mapped[datetime | None]
    # The email that tells of it this time. No foreign key, since a finished job can be deleted.
    job_id: Mapped[int | None]
    told_at: Mapped[datetime | None]
    times_told: Mapped[int] = mapped_column(default=0)
