"""A member's own page. The token of any of the membership's orders opens it."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import forms
from blueprints.answers import done, not_done
from blueprints.member_view import MembershipView
from blueprints.plan_form import PlanForm
from blueprints.shop.orders import order_at
from gateways import clock
from models import Membership
from rules.actors import BUYER
from rules.errors import AlreadyMember, NotFound, OrderClosed, UpstreamError
from rules.language import gettext
from services import limits
from services.catalogue import files
from services.context import absolute_url
from services.grants import licences, member_terms
from services.memberships import cards, changes, period_orders, plan_changes

blueprint = Blueprint("membership", __name__, url_prefix="/orders/<token>/membership")


def _membership(token: str) -> Membership:
    order = order_at(token)
    if not (order.membership and order.opens_membership):
        raise NotFound(gettext("This order has no membership."))
    if forms.is_posted():
        limits.spend(limits.CHANGES_TO_MEMBERSHIP.on(order.membership.public_id))
    return order.membership


@blueprint.get("")
def page(token: str) -> ResponseReturnValue:
    membership = _membership(token)
    if "card" in request.args:
        return _back_from_stripe(membership, token)
    current = period_orders.current_order(membership)
    return render_template(
        "shop/membership.html",
        token=token,
        member=MembershipView(membership),
        current=current,
        lines=current.usable_lines(clock.now()) if current else [],
        files=files.for_order(current) if current else {},
        keys=[key for key in licences.of_membership(membership) if licences.works(key)],
        can_change_card=cards.can_be_changed(membership),
        has_other_plans=bool(plan_changes.options(membership)),
        why_not_resumed=not membership.is_renewing and changes.why_not_resumed(membership, BUYER),
    )


def _back_from_stripe(membership: Membership, token: str) -> Response:
    try:
        cards.read_page(membership)
    except UpstreamError:
        message = gettext(
            "We could not ask Stripe about the new card yet. We will email you when we know."
        )
        return not_done(message, _page_of(token))
    if membership.card_problem or membership.card_session or not membership.card:
        return redirect(_page_of(token), 303)  # that page says how things stand
    return done(gettext("Your %(card)s is saved.", card=membership.card.in_words), _page_of(token))


@blueprint.route("/cancel", methods=["GET", "POST"])
def cancel(token: str) -> ResponseReturnValue:
    member = MembershipView(_membership(token))
    if forms.is_posted():
        changes.cancel(member.row, BUYER)
        return done(gettext("Your membership is cancelled."), _page_of(token))
    if not member.can_be_cancelled:
        return redirect(_page_of(token))
    has_time_left = member.row.paid_until > clock.now()
    return render_template(
        "shop/membership_cancel.html", token=token, member=member, has_time_left=has_time_left
    )


@blueprint.post("/resume")
def resume(token: str) -> Response:
    try:
        changes.resume(_membership(token), BUYER)
    except (AlreadyMember, OrderClosed) as refusal:
        return not_done(str(refusal), _page_of(token))
    return done(gettext("Your membership goes on. Nothing is charged now."), _page_of(token))


@blueprint.post("/card")
def change_card(token: str) -> Response:
    membership = _membership(token)
    try:
        limits.spend(limits.CARD_PAGES.on(membership.public_id))
        return redirect(cards.open_page(membership, absolute_url(_page_of(token))), 303)
    except (OrderClosed, UpstreamError) as refusal:
        return not_done(str(refusal), _page_of(token))


@blueprint.route("/plan", methods=["GET", "POST"])
def change_plan(token: str) -> ResponseReturnValue:
    membership = _membership(token)
    form = PlanForm(membership)
    with form.answering():
        if forms.is_posted():
            plan_changes.change(membership, form.chosen(), BUYER)
            name = member_terms.name_of(membership.coming_plan)
            return done(gettext("Your next period is on %(plan)s.", plan=name), _page_of(token))
    return form.page("shop/membership_plan.html", token=token, member=MembershipView(membership))


def _page_of(token: str) -> str:
    return url_for(".page", token=token)
