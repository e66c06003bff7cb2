"""What a line gives its buyer, and the balances that some grants carry."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import BIG_INTEGER, AppendOnly, Base, only_where
from models.states import BalanceState, GrantState

if TYPE_CHECKING:
    from models.lines import Line


class Grant(Base):
    __tablename__ = "grants"
    __table_args__ = (
        sa.UniqueConstraint("line_id", "kind"),
        sa.Index(None, "valid_until", **only_where("valid_until IS NOT NULL")),
    )

    line_id: Mapped[int] = mapped_column(sa.ForeignKey("lines.id"))
    kind: Mapped[str]  # see services.grants.kinds
    state: Mapped[GrantState]
    # Whoever has it can use the grant.
    code: Mapped[str | None] = mapped_column(unique=True)
    # A pass's code in the system that it was imported from, as rules.passes.bare gives it.
    barcode: Mapped[str | None] = mapped_column(index=True)
    valid_from: Mapped[datetime]
    valid_until: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]

    line: Mapped["Line"] = relationship(back_populates="grants")
    balance: Mapped["Balance | None"] = relationship(back_populates="grant")

    @property
    def is_valid(self) -> bool:
        return self.state is GrantState.VALID

    def has_expired(self, now: datetime) -> bool:
        return self.valid_until is not None and self.valid_until <= now


class Balance(Base):
    """Credits or gift money under one code.

    When a partly spent pack is refunded, its balance stays open. The shop kept the price of the
    spent credits, so they can still come back if their seats are cancelled.
    """

    __tablename__ = "balances"
    __table_args__ = (
        sa.CheckConstraint("balance >= 0", name="not_overdrawn"),
        sa.Index(
            "gift_cards_for_figures",
            *("currency", "state", "balance"),
            **only_where("currency IS NOT NULL"),
        ),
    )

    grant_id: Mapped[int] = mapped_column(sa.ForeignKey("grants.id"), unique=True)
    state: Mapped[BalanceState]
    classes: Mapped[list[str]]  # that its credits are for
    currency: Mapped[str | None]  # of a gift card, whose figures are in minor units
    issued: Mapped[int] = mapped_column(BIG_INTEGER)
    # The sum of its entries. Only services.grants.balances changes it.
    balance: Mapped[int] = mapped_column(BIG_INTEGER)
    reminded_of: Mapped[datetime | None]  # the expiry that its holder has been warned of

    grant: Mapped[Grant] = relationship(back_populates="balance")

    @property
    def is_open(self) -> bool:
        return self.state is BalanceState.OPEN

    def usable_at(self, now: datetime) -> int:
        return self.balance if self.is_open and not self.grant.has_expired(now) else 0


class BalanceChange(StrEnum):
    ISSUED = "issued"
    DRAWN = "drawn"
    RESTORED = "restored"
    REVOKED = "revoked"
    ADJUSTED = "adjusted"
    VOIDED = "voided"


class BalanceEntry(AppendOnly):
    __tablename__ = "balance_entries"

    balance_id: Mapped[int] = mapped_column(sa.ForeignKey("balances.id"), index=True)
    # The line that a credit was drawn for, or restored from.
    line_id: Mapped[int | None] = mapped_column(sa.ForeignKey("lines.id"), index=True)
    # Gift money is drawn for a whole order.
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    why: Mapped[BalanceChange]
    note: Mapped[str | None]  # which member of staff did it, and why
    change: Mapped[int] = mapped_column(BIG_INTEGER)
    at: Mapped[datetime]


class Activation(Base):
    """A device on which a licence key is in use."""

    __tablename__ = "activations"
    __table_args__ = (sa.UniqueConstraint("grant_id", "device"),)

    grant_id: Mapped[int] = mapped_column(sa.ForeignKey("grants.id"))
    device: Mapped[str]
    at: Mapped[datetime]
