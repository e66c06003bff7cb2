"""Forms that have been sent, so that one which comes again is not acted on again."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class Submission(Base):
    __tablename__ = "submissions"

    key: Mapped[str] = mapped_column(unique=True)
    form: Mapped[str] = mapped_column(index=True)  # identifies the form, whatever was typed in it
    led_to: Mapped[str | None]  # None while it is being acted on
    created_at: Mapped[datetime]
