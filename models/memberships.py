"""Memberships. Each period of one is an order, which names it and has the period's dates."""

from dataclasses import fields
from datetime import datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import BIG_INTEGER, AppendOnly, Base, Money, Value
from models.states import RENEWING, MembershipState
from rules.periods import Period
from rules.plans import Plan, SavedCard

if TYPE_CHECKING:
    from models.orders import Order


class Membership(Base):
    __tablename__ = "memberships"
    __table_args__ = (
        # All that the figures above the list of members add up, so that they read no row.
        sa.Index(
            "memberships_for_figures", "ended_at", "product", "currency", "state", "live", "amount"
        ),
    )

    public_id: Mapped[str] = mapped_column(unique=True)
    state: Mapped[MembershipState] = mapped_column(index=True)
    live: Mapped[bool]
    email: Mapped[str] = mapped_column(index=True)  # empty once its member is erased
    name: Mapped[str | None]
    reference: Mapped[str | None] = mapped_column(index=True)
    country: Mapped[str | None]

    # The fields of its `plan`.
    product: Mapped[str]
    variant: Mapped[str]
    amount: Mapped[Money]
    currency: Mapped[str]
    region: Mapped[str]
    card_countries: Mapped[list[str]]
    methods: Mapped[list[str]]
    credits: Mapped[int | None]
    classes: Mapped[list[str]]
    contains: Mapped[list[str]]
    check_waived_by: Mapped[str | None]
    plan_starts_at: Mapped[datetime | None]  # when a changed plan begins, if it is paid for already
    chosen_plan: Mapped[Plan | None] = mapped_column(Value(Plan))  # for the next period
    # New terms that the owner has announced, for periods that start at `announced_from` or later.
    announced_plan: Mapped[Plan | None] = mapped_column(Value(Plan))
    announced_from: Mapped[datetime | None]

    joined_at: Mapped[datetime] = mapped_column(index=True)
    # Periods are counted from here, so that February does not move the day for good.
    billing_anchor: Mapped[datetime]
    paid_until: Mapped[datetime]
    # When the next period to pay for starts. It differs from `paid_until` only after a pause or an
    # outage.
    renews_at: Mapped[datetime]
    # The time that an outage left unbilled. The member keeps the last period's benefits through it.
    unbilled_from: Mapped[datetime | None]
    unbilled_until: Mapped[datetime | None]
    grace_until: Mapped[datetime | None]  # while it is past due
    resumes_at: Mapped[datetime | None]  # while it is paused, if staff have set a day
    ended_at: Mapped[datetime | None] = mapped_column(index=True)

    stripe_customer: Mapped[str | None]
    # Without one, each period is paid by a link.
    card: Mapped[SavedCard | None] = mapped_column(Value(SavedCard))
    card_session: Mapped[str | None] = mapped_column(index=True)  # Stripe's page for a new card
    card_problem: Mapped[str | None]  # why the card from the last such page was not kept
    # This rises when it is stopped, restarted or given another plan. Stripe keeps a copy, by which
    # a restored backup learns that it is out of date.
    revision: Mapped[int] = mapped_column(BIG_INTEGER, default=0)
    # The emails that have been queued about the next period.
    told: Mapped[list[str]]
    next_step_at: Mapped[datetime | None] = mapped_column(index=True)

    @property
    def plan(self) -> Plan:
        return Plan(**{field.name: getattr(self, field.name) for field in fields(Plan)})

    def unchanged_plan_from(self, start: datetime) -> Plan:
        """The plan for a period that starts then, unless the member chooses another."""
        applies = self.announced_from is not None and self.announced_from <= start
        return self.announced_plan if self.announced_plan and applies else self.plan

    @property
    def coming_plan(self) -> Plan:
        """The plan for its next period."""
        return self.chosen_plan or self.unchanged_plan_from(self.renews_at)

    @property
    def unbilled(self) -> Period | None:
        start, end = self.unbilled_from, self.unbilled_until
        return Period(start, end) if start and end else None

    @property
    def will_continue(self) -> bool:
        """Whether it is renewing or paused, and not cancelled or ended."""
        return self.is_renewing or self.state is MembershipState.PAUSED

    @property
    def is_renewing(self) -> bool:
        return self.state in RENEWING

    def is_of(self, product: str) -> bool:
        """Whether it is for this product, or is changing to it."""
        return product in (self.product, self.coming_plan.product)

    def status_at(self, now: datetime) -> MembershipState:
        """Its state, but ended once a cancelled one's time is over, even if the worker is late."""
        is_over = self.state is MembershipState.ENDING and self.paid_until <= now
        return MembershipState.ENDED if is_over else self.state


class MembershipChange(AppendOnly):
    __tablename__ = "membership_changes"

    membership_id: Mapped[int] = mapped_column(sa.ForeignKey("memberships.id"), index=True)
    at: Mapped[datetime]
    who: Mapped[str]
    what: Mapped[str]
    state: Mapped[MembershipState]  # afterwards
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id"))  # that paid a period

    order: Mapped["Order | None"] = relationship(lazy="joined")
