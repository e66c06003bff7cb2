"""Members, and what staff can do to a membership."""

from datetime import UTC, datetime

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.member_view import MembershipView
from blueprints.plan_form import PlanForm
from blueprints.staff import lists
from blueprints.staff.access import actor
from blueprints.staff.selling import named_way
from gateways import clock
from models import Membership
from models.payments import BY_HAND
from models.states import MembershipState
from rules.errors import OrderClosed, invalid
from rules.money import show
from rules.wording import count
from rules.years import YEARS
from services.customers import customers
from services.grants import member_seats, member_terms
from services.memberships import changes, period_orders, plan_changes
from services.memberships.changes import RefundChoice
from services.reports import members

blueprint = Blueprint("members", __name__, url_prefix="/members")

_VIEWS = {
    "": "Members",
    "past_due": "Past due",
    "paused": "Paused",
    "ending": "Ending",
    "ended": "Ended",
}
_COLUMNS: lists.Columns = {
    "Membership": lambda row: row.public_id,
    "Name": lambda row: row.name,
    "Email": lambda row: row.email,
    "Plan": lambda row: member_terms.name_of(row.plan),
    "Currency": lambda row: row.currency,
    "Price": lambda row: lists.major(row.amount, row.currency),
    "Every": lambda row: shop().products[row.product].interval,
    "Status": lambda row: row.status_at(clock.now()),
    "Joined": lambda row: row.joined_at,
    "Paid until": lambda row: row.paid_until,
    "Ended": lambda row: row.ended_at,
}
_REFUNDS: dict[str, str] = {
    RefundChoice.UNUSED: "The days that are left",
    RefundChoice.WHOLE: "All of this period",
    RefundChoice.NOTHING: "Nothing",
}


class PauseForm(forms.Form):
    until = fields.Day("Day on which it starts again (optional)")

    def moment(self, membership: Membership) -> datetime | None:
        """That day, at the time of day when the membership usually renews."""
        if not self.until.data:
            return None
        if self.until.data.year not in YEARS:
            raise invalid("until", fields.NOT_A_DAY)
        usual = membership.billing_anchor.astimezone(shop().timezone)
        return datetime.combine(self.until.data, usual.timetz()).astimezone(UTC)


class EndForm(forms.Form):
    refund = fields.Radios("Refund", choices=_REFUNDS)


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "members",
        _VIEWS,
        lambda view: members.listing(lists.search(), view),
        _COLUMNS,
        figures=members.figures(),
        view_of=MembershipView,
    )


@blueprint.get("/<public_id>")
def member(public_id: str) -> str:
    membership = changes.by_id(public_id)
    return render_template(
        "staff/member.html",
        member=MembershipView(membership),
        customer=customers.by_email(membership.email),
        history=changes.history(membership),
    )


@blueprint.route("/<public_id>/cancel", methods=["GET", "POST"])
def cancel(public_id: str) -> ResponseReturnValue:
    membership, form = changes.by_id(public_id), forms.Form()
    with form.answering():
        said = [
            f"It is not charged again. {_when_access_ends(membership)}",
            *_seats_lost(membership),
        ]
        form.ask_first([*said, "They are emailed."], "Cancel it")
        changes.cancel(membership, actor())
        return _done(membership, "It is cancelled.")
    return _ask(form, membership, "Cancel")


@blueprint.route("/<public_id>/resume", methods=["GET", "POST"])
def resume(public_id: str) -> ResponseReturnValue:
    membership, form = changes.by_id(public_id), forms.Form()
    with form.answering():
        if problem := changes.why_not_resumed(membership, actor()):
            raise OrderClosed(problem)
        has_time_left = membership.paid_until > clock.now()
        when = f"on {shop().day(membership.paid_until)}" if has_time_left else "now"
        price = member_terms.price_of(membership.coming_plan)
        form.ask_first([f"It renews {when}, at {price}. They are emailed."], "Resume it")
        changes.resume(membership, actor())
        return _done(membership, "It goes on.")
    return _ask(form, membership, "Resume")


@blueprint.route("/<public_id>/pause", methods=["GET", "POST"])
def pause(public_id: str) -> ResponseReturnValue:
    membership, form = changes.by_id(public_id), PauseForm()
    with form.answering():
        if form.validate_on_submit():
            until = form.moment(membership)
            changes.check_pause(membership, until)
            again = (
                f"until {shop().day(until)}, its new billing day"
                if until
                else "until you resume it"
            )
            said = f"{_when_access_ends(membership)} It is not charged {again}. They are emailed."
            form.ask_first([said, *_seats_lost(membership, until=until)], "Pause it")
            changes.pause(membership, until, actor())
            return _done(membership, "It is paused.")
    return _ask(form, membership, "Pause")


@blueprint.route("/<public_id>/end", methods=["GET", "POST"])
def end(public_id: str) -> ResponseReturnValue:
    membership, form = changes.by_id(public_id), EndForm()
    with form.answering():
        if form.validate_on_submit():
            refund = RefundChoice(form.refund.data)
            planned = changes.refunds_of_ending(membership, refund)
            money = [
                f"{show(each.to_send, order.currency)} is refunded for order {order.public_id}"
                + (
                    "."
                    if order.stripe_tender or each.to_gift_card
                    else ", which you hand back yourself."
                )
                for order, each in planned
                if each.to_send
            ]
            said = [
                "It ends now, and cannot be resumed. They are emailed.",
                *(money or ["Nothing is refunded."]),
            ]
            form.ask_first([*said, *_seats_lost(membership, clock.now())], "End it now")
            changes.end_now(membership, refund, sum(each.to_send for _, each in planned), actor())
            return _done(membership, "It has ended.")
    return _ask(form, membership, "End")


class ByHandForm(forms.Form):
    way = fields.Radios(
        "Paid", choices={str(way): how.capitalize() for way, how in BY_HAND.items()}, default="cash"
    )


@blueprint.route("/<public_id>/by-hand", methods=["GET", "POST"])
def take_by_hand(public_id: str) -> ResponseReturnValue:
    membership, form = changes.by_id(public_id), ByHandForm()
    with form.answering():
        plan, (start, end) = membership.coming_plan, period_orders.next_period(membership)
        if not (membership.is_renewing and plan.amount):
            raise OrderClosed("This membership has nothing to pay.")
        due = show(plan.amount, plan.currency)
        said = f"Take {due}, for {shop().day(start)} to {shop().day(end)}."
        form.ask_first([said], f"I have taken {due}")
        changes.take_by_hand(membership, start, plan, named_way(form.way.data), actor())
        return _done(membership, f"It is paid until {shop().day(end)}.")
    return _ask(form, membership, "Take a payment for")


@blueprint.route("/<public_id>/plan", methods=["GET", "POST"])
def change_plan(public_id: str) -> ResponseReturnValue:
    membership = changes.by_id(public_id)
    form = PlanForm(membership)
    with form.answering():
        if forms.is_posted():
            plan = form.chosen()
            name, price = member_terms.name_of(plan), member_terms.price_of(plan)
            said = f"From its next period it is {name}, {price}."
            form.ask_first([said, "They are emailed."], "Change it")
            plan_changes.change(membership, plan, actor())
            return _done(membership, "Its plan changes with its next period.")
    return _ask(form, membership, "Change the plan of")


def _when_access_ends(membership: Membership) -> str:
    if membership.paid_until <= clock.now():
        is_owed = membership.state is MembershipState.PAST_DUE
        return "They lose access now" + (", and what is past due is let go." if is_owed else ".")
    return f"They keep access until {shop().when(membership.paid_until)}."


def _seats_lost(
    membership: Membership, moment: datetime | None = None, until: datetime | None = None
) -> list[str]:
    moment = moment or max(membership.paid_until, clock.now())
    seats = member_seats.coming_from(membership, moment, until)
    return [f"They lose {count(len(seats), 'seat')} booked for after that."] if seats else []


def _ask(form: forms.Form, membership: Membership, verb: str) -> ResponseReturnValue:
    return form.page("staff/member_form.html", member=MembershipView(membership), verb=verb)


def _done(membership: Membership, message: str) -> Response:
    return done(message, url_for(".member", public_id=membership.public_id), sends_mail=True)
