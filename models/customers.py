"""Who has bought, what staff know of them, and what they have been sent."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, only_where
from models.jobs import JobKind


class Customer(Base):
    """One for each email address that has a paid order, or that was imported."""

    __tablename__ = "customers"
    __table_args__ = (
        sa.Index("customers_not_indexed", "id", **only_where("indexed_at IS NULL")),
        # Ids are never reused, since a link to unsubscribe names a customer by id.
        {"sqlite_autoincrement": True},
    )

    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str | None]
    search_text: Mapped[str]  # those two, as rules.search.searchable gives them
    indexed_at: Mapped[datetime | None]  # None until services.search has that text
    is_imported: Mapped[bool] = mapped_column(default=False)
    unsubscribed_at: Mapped[datetime | None]
    created_at: Mapped[datetime]


class MergedCustomer(Base):
    """A record that staff have merged into another. Links that name it lead there."""

    __tablename__ = "merged_customers"

    former_id: Mapped[int] = mapped_column(unique=True)
    email: Mapped[str] = mapped_column(index=True)
    customer_id: Mapped[int] = mapped_column(sa.ForeignKey("customers.id"), index=True)
    merged_at: Mapped[datetime]


class CustomerNote(Base):
    __tablename__ = "customer_notes"
    __table_args__ = ({"sqlite_autoincrement": True},)  # so a stale page cannot remove a later one

    customer_id: Mapped[int] = mapped_column(sa.ForeignKey("customers.id"), index=True)
    text: Mapped[str]
    by: Mapped[str]
    at: Mapped[datetime]


class SentMail(Base):
    """An email that no order's timeline shows. Its text has private links, so it is not kept."""

    __tablename__ = "sent_mail"

    email: Mapped[str] = mapped_column(index=True)
    subject: Mapped[str]
    # Those of the job that sent it.
    kind: Mapped[JobKind]
    subject_id: Mapped[int]
    at: Mapped[datetime] = mapped_column(index=True)
