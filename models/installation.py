"""What belongs to this database alone. Restoring a backup never brings it back."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from models.base import Base


class Installation(Base):
    __tablename__ = "installation"
    __table_args__ = (sa.CheckConstraint("id = 1", name="only_one"),)

    mark: Mapped[str]  # a random id, which is also written to the bucket that it has claimed
    backup_due_at: Mapped[datetime | None]
    # These two are of the last backup that passed its check.
    backed_up_at: Mapped[datetime | None]
    backed_up_to_bucket: Mapped[bool | None]
    backup_failures: Mapped[int]  # in a row
    backup_problem: Mapped[str | None]  # why the last failed or, if it did not, what it lacks
