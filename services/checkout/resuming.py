"""A buyer who checks out again already has an unpaid order. Reuse it, or replace it."""

from collections import defaultdict
from collections.abc import Iterator

from gateways import clock
from models import Line, Order
from models.orders import Channel
from models.states import OrderState
from models.timeline import TimelineKind
from rules.actors import BUYER
from rules.consent import with_first_times
from rules.errors import OrderClosed
from rules.items import Unit
from rules.quote import Quote
from rules.verdict import Reason
from services import timeline
from services.checkout import new_orders
from services.locks import lock
from services.orders import consents, orders
from services.orders.placing import Buyer
from services.orders.quotes import Priced
from services.payments import sessions
from services.payments.settle import settle


def resume_or_replace(own: Order, priced: Priced, buyer: Buyer) -> Order:
    """Returns the order to go on with. That is `own` if it turns out to have been paid."""
    attempt = own.active_attempt
    if _can_resume(own, priced.quote, buyer):
        if attempt and attempt.reached_stripe:
            settle(attempt, BUYER)  # first, so that an order paid meanwhile keeps its names
        _update_details(own, priced.quote, buyer)
        if own.reason is not Reason.EXPIRED:
            return own
    else:
        sessions.close_page(own, BUYER)

    if attempt and attempt.payment:
        return own
    try:
        return new_orders.create(priced, buyer, BUYER, replacing=own)
    except OrderClosed:  # it was paid after all
        return own


def _can_resume(own: Order, quote: Quote, buyer: Buyer) -> bool:
    if own.state is not OrderState.PENDING or own.deadline <= clock.now():
        return False
    # A payment link's token belongs to whoever reads its email, who may not be this visitor.
    if own.channel is Channel.LINK:
        return False
    # A limit for each customer has to be checked again for a new address, by a new order.
    if buyer.email != own.email and _is_limited_by_customer(own):
        return False
    return own.fingerprint == quote.fingerprint


def _is_limited_by_customer(order: Order) -> bool:
    has_such_a_code = order.reservation and order.reservation.code.per_customer
    is_introductory = any("first_time_only" in line.terms for line in order.lines)
    return bool(has_such_a_code or is_introductory or order.period_line)


def _update_details(order: Order, quote: Quote, buyer: Buyer) -> None:
    """The cart is the same, but the buyer may have come back to correct a name or an address."""
    with lock(order) as locked:
        if order.state is not OrderState.PENDING:
            return
        before = _names_on(order)
        order.name, order.billing, order.language = buyer.name, buyer.billing, buyer.language
        given = with_first_times(buyer.consents, order.consents)
        consents.keep_texts(given)
        order.consents = given
        if buyer.email != order.email:
            orders.change_email(locked, buyer.email)
        for line, unit in _pair_up(order, quote):
            line.answers = dict(unit.answers)
            if not line.is_for_the_member:
                line.attendee = unit.attendee
        if _names_on(order) != before:
            timeline.record(locked, TimelineKind.DETAILS_CHANGED, BUYER)


def _names_on(order: Order) -> list[str | None]:
    return [order.email, order.name, *(line.attendee for line in order.lines)]


def _pair_up(order: Order, quote: Quote) -> Iterator[tuple[Line, Unit]]:
    """Each main line, with the next unit that has the same date, variant and add-ons."""
    alike = defaultdict(list)
    for unit in quote.units:
        if not unit.parent:
            children = (each.variant for each in quote.units if each.parent is unit)
            add_ons = frozenset(each.row_id for each in children if each.is_add_on)
            alike[unit.date, unit.variant.row_id, add_ons].append(unit)
    for line in order.main_lines:
        ref = line.date.ref if line.date else None
        add_ons = frozenset(each.variant_id for each in line.add_ons)
        yield line, alike[ref, line.variant_id, add_ons].pop(0)
