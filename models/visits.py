"""How many visitors saw a price."""

from datetime import date

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from models.base import Base


class Visits(Base):
    __tablename__ = "visits"
    __table_args__ = (sa.UniqueConstraint("day", "country", "discounted"),)

    day: Mapped[date]  # in the shop's time zone
    country: Mapped[str]  # empty if it is not known
    discounted: Mapped[bool]  # whether their country had a discount
    visitors: Mapped[int]
    # Anonymous marks by which all processes count a visitor once. Dropped when the day is over.
    marks: Mapped[bytes | None]
