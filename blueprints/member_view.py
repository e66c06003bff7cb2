"""A membership as pages show it, to its member and to staff."""

from dataclasses import dataclass
from functools import cached_property

from gateways import clock
from models import Line, Membership, Order
from models.states import MembershipState, OrderState
from rules.actors import BUYER
from rules.language import gettext, ngettext, pgettext
from services.catalogue import catalogue
from services.grants import member_seats, member_terms, membership_state, periods
from services.memberships import changes, period_orders, plan_changes


@dataclass
class MembershipView:
    row: Membership

    @property
    def name(self) -> str:
        return member_terms.name_of(self.row.plan)

    @property
    def price(self) -> str:
        return member_terms.price_of(self.row.plan)

    @property
    def state(self) -> MembershipState:
        return self.row.status_at(clock.now())

    @property
    def status(self) -> str:
        return {
            MembershipState.ACTIVE: pgettext("a membership is", "active"),
            MembershipState.PAST_DUE: pgettext("a membership is", "past due"),
            MembershipState.PAUSED: pgettext("a membership is", "paused"),
            MembershipState.ENDING: pgettext("a membership is", "ending"),
            MembershipState.ENDED: pgettext("a membership is", "ended"),
        }[self.state]

    @property
    def tone(self) -> str:
        return {MembershipState.ACTIVE: "good", MembershipState.PAST_DUE: "warn"}.get(
            self.state, ""
        )

    @property
    def can_be_cancelled(self) -> bool:
        return self.state not in (MembershipState.ENDING, MembershipState.ENDED)

    @property
    def can_be_resumed(self) -> bool:
        """Whether its member can resume it, without staff."""
        return not (self.row.is_renewing or changes.why_not_resumed(self.row, BUYER))

    @property
    def gives(self) -> str:
        return member_terms.what_it_gives(member_terms.product_for(self.row.plan))

    @property
    def next(self) -> str:
        return member_terms.what_comes_next(self.row)

    @property
    def change(self) -> str:
        return member_terms.what_is_changing(self.row)

    @cached_property
    def way_on_with_any_card(self) -> str | None:
        """Only once a card of theirs has been refused."""
        was_refused = self.row.card_problem or (self.to_pay and self.to_pay.refused_card_country)
        return plan_changes.way_on_with_any_card(self.row) if was_refused else None

    @cached_property
    def url(self) -> str:
        return membership_state.url_of(self.row)

    @cached_property
    def to_pay(self) -> Order | None:
        """The renewal order that its member has to pay, if there is one."""
        order = period_orders.open_order(self.row)
        needs_them = self.state is MembershipState.PAST_DUE or not self.row.card
        is_open = (
            order and order.state is OrderState.PENDING and periods.is_next_renewal(self.row, order)
        )
        return order if is_open and needs_them else None

    @property
    def classes(self) -> list[str]:
        """A sentence for each period that can be booked, saying how many seats are left."""
        return [
            _what_is_left(each) for each in member_seats.allowances_of(self.row) if each.classes
        ]

    def seats_after(self) -> list[Line]:
        """The seats that cancelling or pausing would release."""
        return member_seats.coming_from(self.row, max(self.row.paid_until, clock.now()))

    def seats_beyond_its_plan(self) -> list[Line]:
        """The seats that its next plan will not pay for."""
        return member_seats.not_covered(self.row) if self.row.is_renewing else []


def _what_is_left(allowance: member_seats.Allowance) -> str:
    has_begun = allowance.period.start <= clock.now()
    start, end = map(catalogue.current().day, allowance.period)
    if allowance.credits is None:
        if has_begun:
            return gettext("Until %(end)s: your own seat on any date.", end=end)
        return gettext(
            "From %(start)s to %(end)s: your own seat on any date.", start=start, end=end
        )
    if has_begun:
        return ngettext(
            "Until %(end)s: %(left)d of %(num)d seat left.",
            "Until %(end)s: %(left)d of %(num)d seats left.",
            allowance.credits,
            left=allowance.left,
            end=end,
        )
    return ngettext(
        "From %(start)s to %(end)s: %(left)d of %(num)d seat left.",
        "From %(start)s to %(end)s: %(left)d of %(num)d seats left.",
        allowance.credits,
        left=allowance.left,
        start=start,
        end=end,
    )
