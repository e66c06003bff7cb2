"""Who may act for the shop, and who is signed in."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base
from rules.actors import Actor, staff_actor


class ApiKey(Base):
    __tablename__ = "api_keys"

    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]


class Role(StrEnum):
    """Each role can do all that the earlier ones can."""

    DOOR = "door"
    STAFF = "staff"
    OWNER = "owner"

    def covers(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class StaffMember(Base):
    __tablename__ = "staff"
    # Ids are never reused, since queued mail names a member by id.
    __table_args__ = ({"sqlite_autoincrement": True},)

    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str | None]
    role: Mapped[Role]
    password_hash: Mapped[str | None]  # None until the invitation is taken up
    # Part of each link emailed to them, and of a sign-in that awaits its second step. Changing it
    # stops all of those from working.
    link_key: Mapped[str] = mapped_column(unique=True)
    totp_secret: Mapped[str | None]
    # The last time step used, so that a code works once. None until the first code is confirmed.
    totp_step: Mapped[int | None]
    wants_sale_mail: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    # Where their last daily summary ended. None unless they have chosen to get one.
    next_summary_from: Mapped[datetime | None]
    created_at: Mapped[datetime]

    @property
    def actor(self) -> Actor:
        return staff_actor(f"{self.name} ({self.email})" if self.name else self.email)

    @property
    def has_two_steps(self) -> bool:
        return self.totp_step is not None

    @property
    def may_see_sales(self) -> bool:
        return self.role.covers(Role.STAFF)

    @property
    def wants_summary(self) -> bool:
        return self.next_summary_from is not None


class RecoveryCode(Base):
    """Stands in, once, for a code from a member's authenticator."""

    __tablename__ = "recovery_codes"

    member_id: Mapped[int] = mapped_column(sa.ForeignKey("staff.id", ondelete="CASCADE"))
    digest: Mapped[str] = mapped_column(unique=True)


class SignIn(Base):
    """A browser that is signed in, as a member of staff or as the buyer with this email address."""

    __tablename__ = "sign_ins"

    secret: Mapped[str] = mapped_column(unique=True)  # a cookie needs our signature over it too
    member_id: Mapped[int | None] = mapped_column(sa.ForeignKey("staff.id", ondelete="CASCADE"))
    email: Mapped[str | None]
    ends_at: Mapped[datetime]

    member: Mapped[StaffMember | None] = relationship(lazy="joined")


class Counter(Base):
    """How often something was tried lately, counted across all workers."""

    __tablename__ = "counters"

    key: Mapped[str] = mapped_column(unique=True)
    count: Mapped[int]
    resets_at: Mapped[datetime] = mapped_column(index=True)
