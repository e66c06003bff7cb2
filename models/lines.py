"""What an order is for: its lines, and their seats."""

from datetime import datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import AppendOnly, Base, Money, only_where
from models.catalogue import ClassDate, ProductRow
from models.grants import Balance, Grant
from models.states import GrantState, SeatState
from rules import questions
from rules.catalogue import Catalogue
from rules.language import gettext, ngettext
from rules.money import show
from rules.products import LineTerms

if TYPE_CHECKING:
    from models.orders import Order

PASS = "pass"  # the kind of grant that the door, the rosters and the API know by name


class Line(Base):
    """One copy of a variant, or one person's place in a class, on the terms that it was sold."""

    __tablename__ = "lines"
    __table_args__ = (
        sa.CheckConstraint("refunded + goodwill <= amount", name="no_more_back_than_paid"),
        sa.Index(None, "parent_id", **only_where("parent_id IS NOT NULL")),
        sa.Index(None, "membership_id", "counts_at", **only_where("membership_id IS NOT NULL")),
    )

    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id"))
    variant_id: Mapped[int] = mapped_column(sa.ForeignKey("variants.id"), index=True)
    # For an add-on, its seat or copy. For a bundle's part, the bundle, which has no amount itself.
    parent_id: Mapped[int | None] = mapped_column(sa.ForeignKey("lines.id"))
    gives: Mapped[str]  # its kind of grant
    terms: Mapped[LineTerms] = mapped_column(sa.JSON)
    list_amount: Mapped[Money]
    amount: Mapped[Money]
    # The tax is included in the amount. With no rate, both are None. If the sale uses Stripe Tax,
    # its figures replace these when the order is paid.
    tax: Mapped[Money | None]
    tax_rate: Mapped[str | None]
    tax_code: Mapped[str] = mapped_column(default="")
    # How much of the amount the buyer has had back or is owed. `refunded` is for something that
    # ended, and `goodwill` for something that staff let stay valid.
    refunded: Mapped[Money] = mapped_column(default=0)
    goodwill: Mapped[Money] = mapped_column(default=0)
    by_credit: Mapped[bool] = mapped_column(default=False)
    # If a membership paid for it: which one, and a time in the period that the seat counts in.
    membership_id: Mapped[int | None] = mapped_column(sa.ForeignKey("memberships.id"))
    counts_at: Mapped[datetime | None]
    attendee: Mapped[str | None]
    answers: Mapped[dict[str, str]] = mapped_column(sa.JSON)

    order: Mapped["Order"] = relationship(back_populates="lines")
    product: Mapped[ProductRow] = relationship()
    seats: Mapped[list["Seat"]] = relationship(back_populates="line", order_by="Seat.id")
    # The line's own grant, and then any credit that it was exchanged for.
    grants: Mapped[list[Grant]] = relationship(back_populates="line", order_by="Grant.id")

    def title(self, shop: Catalogue) -> str:
        variant = self.variant_name(shop)
        name = shop.name_of(self.product)
        if self.is_add_on:
            # Translators: an extra, and the class or product that it was added to.
            return gettext("%(add_on)s, for %(name)s", add_on=variant, name=name)
        if variant and not self.product.kind.is_money:
            name = f"{name} ({variant})"
        if date := self.date:
            return date.title(shop, name)
        if "value" in self.terms:
            value = show(self.terms["value"], self.order.currency)
            # Translators: "Gift card of £50.00".
            return gettext("%(name)s of %(amount)s", name=name, amount=value)
        if "months" in self.terms:
            if not (period := self.order.period):
                return name
            start, end = shop.day(period.start), shop.day(period.end)
            # Translators: a membership, and the first and last day of its period.
            return gettext("%(name)s, %(start)s to %(end)s", name=name, start=start, end=end)
        promised = self.terms.get("credits")
        on_sale = shop.products.get(self.product.slug)
        if promised and on_sale and all(each.credits != promised for each in on_sale.variants):
            # A pack's name often says its size, and this pack has been edited since.
            name = ngettext(
                "%(name)s (as ordered: %(num)d credit)",
                "%(name)s (as ordered: %(num)d credits)",
                promised,
                name=name,
            )
        if not (parent := self.parent):
            return name
        # Translators: a product, and the bundle or membership that it came in.
        return gettext("%(name)s, from %(bundle)s", name=name, bundle=shop.name_of(parent.product))

    def variant_name(self, shop: Catalogue) -> str:
        return variant.name if (variant := shop.variant(self.variant_id)) else ""

    def choices(self, shop: Catalogue) -> list[str]:
        """The names of its variant and of its add-ons, for its pass."""
        chosen = self, *(each for each in self.add_ons if not each.is_void)
        return [name for each in chosen if (name := each.variant_name(shop))]

    def variant_slug(self, shop: Catalogue) -> str:
        return variant.slug if (variant := shop.variant(self.variant_id)) else ""

    def add_on_slugs(self, shop: Catalogue) -> list[str]:
        return [each.variant_slug(shop) for each in self.add_ons]

    @property
    def is_add_on(self) -> bool:
        return "add_on" in self.terms

    @property
    def is_included(self) -> bool:
        """Whether it comes with a membership, so that it is free and lasts for the period."""
        return (parent := self.parent) is not None and "months" in parent.terms

    @property
    def is_for_the_member(self) -> bool:
        return "for_the_member" in self.terms

    @property
    def parent(self) -> "Line | None":
        others = self.order.lines if self.parent_id else []
        return next((each for each in others if each.id == self.parent_id), None)

    @property
    def add_ons(self) -> list["Line"]:
        return [each for each in self.order.lines if each.parent_id == self.id and each.is_add_on]

    @property
    def date(self) -> ClassDate | None:
        """The date of its seat. For a course, it is the first that is not cancelled."""
        dates = (seat.date for seat in self.seats)
        return min(dates, key=lambda date: (bool(date.cancelled_at), date.starts_at), default=None)

    @property
    def booked_seats(self) -> list["Seat"]:
        confirmed = (seat for seat in self.seats if seat.state is SeatState.CONFIRMED)
        return sorted(confirmed, key=lambda seat: seat.date.starts_at)

    @property
    def is_single_seat(self) -> bool:
        return bool(self.seats) and not self.product.kind.is_booked_whole

    @property
    def waivers(self) -> list[str]:
        return self.terms.get("waivers", [])

    @property
    def unaccepted(self) -> list[str]:
        return [waiver for waiver in self.waivers if not self.answers.get(waiver)]

    @property
    def unanswered(self) -> list[str]:
        return questions.unanswered(self.product.asked, self.answers) if self.gives == PASS else []

    @property
    def is_valid(self) -> bool:
        return bool(self.grants) and self.grants[0].is_valid

    @property
    def is_void(self) -> bool:
        return bool(self.grants) and not self.grants[0].is_valid

    @property
    def is_exchanged(self) -> bool:
        """Whether it was exchanged for a credit that has not been taken back since."""
        return any(grant.is_valid for grant in self.grants[1:])

    @property
    def pass_code(self) -> str | None:
        return self.grants[0].code if self.grants and self.gives == PASS else None

    @property
    def balance(self) -> Balance | None:
        return next((grant.balance for grant in self.grants if grant.balance), None)

    @property
    def unreturned(self) -> int:
        return self.amount - self.refunded - self.goodwill


class Seat(Base):
    __tablename__ = "seats"
    __table_args__ = (sa.Index(None, "date_id", "state"),)

    line_id: Mapped[int] = mapped_column(sa.ForeignKey("lines.id"), index=True)
    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id"))
    state: Mapped[SeatState]
    # The payment came too late, when the date was full, over or cancelled.
    was_gone: Mapped[bool] = mapped_column(default=False)

    line: Mapped[Line] = relationship(back_populates="seats")
    date: Mapped[ClassDate] = relationship()


class Departure(AppendOnly):
    """A record that a paid seat was moved from a date, or that its date was cancelled."""

    __tablename__ = "departures"

    line_id: Mapped[int] = mapped_column(sa.ForeignKey("lines.id"), index=True)
    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id", ondelete="CASCADE"), index=True)
    date_was_cancelled: Mapped[bool]  # or else the seat was moved


# `Line.is_valid`, in SQL.
IS_OWN_GRANT = sa.and_(Grant.line_id == Line.id, Grant.kind == Line.gives)
LINE_IS_VALID = (
    sa.exists().where(IS_OWN_GRANT, Grant.state == GrantState.VALID).correlate_except(Grant)
)
