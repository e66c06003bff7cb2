"""What the dialog says to a buyer whose card has just been refused the regional price."""

from dataclasses import dataclass

from flask import Blueprint, request, session

from blueprints import visitor
from models import Order
from models.states import UNPAID
from rules.verdict import Reason
from services.checkout import second_tries, successors
from services.memberships import plan_changes
from services.payments import explanations

blueprint = Blueprint("refusal", __name__)


@dataclass(frozen=True)
class Refusal:
    order: Order
    why: str
    local_methods: list[str]
    is_open: bool  # it is a payment link, which stays open after a refusal
    same_card: str | None  # a button's label, if that card can pay another price


@blueprint.app_template_global()
def refused_card() -> Refusal | None:
    if request.args.get("card_check") != "refused" or "refused" not in session:
        return None
    order = visitor.order_with(session["refused"])
    if order is None or order.tenders or successors.successor_of(order):
        return None
    return Refusal(
        order,
        explanations.why(Reason.CARD_COUNTRY, order),
        explanations.local_methods(order),
        order.state in UNPAID,
        _way_on_with_the_card(order),
    )


def _way_on_with_the_card(order: Order) -> str | None:
    if order.membership:
        return plan_changes.way_on_with_any_card(order.membership)
    offer = second_tries.offer_after_refusal(order, visitor.country())
    return explanations.label_of_offer(offer.quote) if offer else None
