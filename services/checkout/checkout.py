"""Turn a cart into an order: a new one, or the one that this buyer already has."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy.exc import IntegrityError

from gateways import clock
from models import Line, Order
from models.jobs import JobKind
from models.orders import Channel
from models.states import UNPAID, OrderState
from models.timeline import TimelineKind
from rules.actors import BUYER, Actor
from rules.consent import with_first_times
from rules.errors import AnswerMissing, CodeUnavailable, Invalid, OrderClosed, QuoteChanged, SoldOut
from rules.items import MOST_SEATS_FOR_VISITORS, Unit
from rules.language import gettext
from rules.money import show
from rules.quote import Quote
from rules.verdict import Reason
from services import jobs, timeline
from services.checkout import new_orders
from services.checkout.saved_cart import too_many_seats
from services.grants import periods
from services.limits import Asker
from services.locks import LockedOrder, lock
from services.orders import consents, fair_share, orders, quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart, Priced
from services.payments import member_sync, sessions
from services.payments.fulfil import pay_without_stripe
from services.payments.settle import settle


def for_visitor(
    cart: Cart,
    buyer: Buyer,
    method: str,
    shown: str,
    last: Order | None = None,
    *,
    unproven: Asker | None = None,
) -> Order:
    """`shown` fingerprints the quote last seen, and `last` is the order that their cart led to.

    `unproven` is who asks, unless they have shown that the buyer's email address is theirs.
    """
    if earlier := repeat_of(buyer):
        return earlier

    def check_out(own: Order | None) -> Order:
        priced = quotes.price(cart, email=buyer.email, own_order=own)
        _check(priced.quote, method, shown)
        if unproven:
            fair_share.limit_unconfirmed_free_orders(priced.quote, buyer.email, unproven, own)
        if own:
            return _resume_or_replace(own, priced, replace(buyer, previous_id=own.id))
        return new_orders.create(priced, buyer, BUYER, then=sessions.first_attempt(method))

    own = own_order(buyer.browser, last)
    try:
        return check_out(own)
    except (IntegrityError, SoldOut, CodeUnavailable):
        # A double click's twin may just have taken the browser's one open order, or the last seat.
        if earlier := repeat_of(buyer):
            return earlier
        twin = orders.current_for(buyer.browser)
        if twin is None or twin is own:
            raise
        return check_out(twin)


def own_order(browser: str | None, last: Order | None) -> Order | None:
    """The unpaid order that this buyer's next checkout resumes or replaces."""
    if last is None or (browser and last.current_for == browser):
        return last
    return orders.current_for(browser) or (last if last.state in UNPAID else None)


def for_seller(
    cart: Cart, buyer: Buyer, method: str, actor: Actor, *, mail_link: bool = False
) -> Order:
    """A new order each time, unless the buyer's request key has been used before."""
    if earlier := repeat_of(buyer):
        return earlier
    try:
        priced = quotes.price(cart, email=buyer.email)
        if priced.quote.due:
            sessions.require_method(method, priced.quote.methods)
        then = queue_link if mail_link else sessions.first_attempt(method)
        return new_orders.create(priced, buyer, actor, then=then)
    except (IntegrityError, SoldOut, CodeUnavailable):
        if twin := repeat_of(buyer):
            return twin
        raise


def pay(order: Order, method: str) -> str | None:
    """For its buyer. The URL of Stripe's page, or None if the order needs or can have none."""
    if order.state is not OrderState.PENDING:
        return None
    _require_answers(order.lines)
    if not order.due:
        _accept_free(order)
        return None
    with suppress(OrderClosed):
        return open_page(order, method, BUYER)
    return None


def open_page(order: Order, method: str, actor: Actor) -> str:
    """A renewal may have been paid, or called off, without this database knowing."""
    if order.membership and order.state is OrderState.PENDING:
        member_sync.check_with_stripe(order.membership, order)
        if not periods.is_next_renewal(order.membership, order):
            withdraw(order, actor, Reason.MEMBERSHIP_CHANGED)
    return sessions.open_url(order, method, actor)


def withdraw(order: Order, actor: Actor, reason: Reason = Reason.WITHDRAWN) -> None:
    """Cancel an unpaid order. If its page turns out to be paid, the sale stands."""
    if reason is Reason.WITHDRAWN:
        orders.require_not_a_renewal(order)
    sessions.close_page(order, actor)
    with lock(order) as locked:
        if order.state in UNPAID and not order.awaits_bank:
            orders.cancel(locked, reason, actor)


def _accept_free(order: Order) -> None:
    with lock(order) as locked:
        if order.state is OrderState.PENDING and clock.now() < order.deadline:
            pay_without_stripe(locked, BUYER)


def queue_link(order: LockedOrder) -> None:
    if order.due:
        jobs.enqueue(JobKind.MAIL_LINK, order.id, order)


def _check(quote: Quote, method: str, shown: str) -> None:
    if quote.seats > MOST_SEATS_FOR_VISITORS:
        raise too_many_seats()
    if quote.fingerprint != shown:
        raise QuoteChanged(_news_of_change(quote))
    _require_answers(quote.units)
    if quote.due:
        sessions.require_method(method, quote.methods)


def _news_of_change(quote: Quote) -> str:
    total, due = show(quote.total, quote.currency), show(quote.due, quote.currency)
    if quote.gift_card:
        return gettext(
            "Your order has changed since you last saw it. The total is now %(total)s, with "
            "%(due)s left to pay. Please check it before you go on.",
            total=total,
            due=due,
        )
    return gettext(
        "Your order has changed since you last saw it. The total is now %(total)s. Please check "
        "it before you go on.",
        total=total,
    )


def _require_answers(seats: Sequence[Unit] | Sequence[Line]) -> None:
    for each in seats:
        if each.unaccepted or each.unanswered:
            raise AnswerMissing(each.unaccepted, each.unanswered)


def _resume_or_replace(own: Order, priced: Priced, buyer: Buyer) -> Order:
    attempt = own.active_attempt
    is_held = own.state is OrderState.PENDING and clock.now() < own.deadline
    # A link's token is for whoever reads its email, so a cart replaces one and never resumes it.
    is_the_same = own.fingerprint == priced.quote.fingerprint and own.channel is not Channel.LINK
    # What is limited for each customer must be claimed afresh under a new address.
    if buyer.email != own.email and _is_limited_by_customer(own):
        is_the_same = False
    if is_held and is_the_same:
        if attempt and attempt.reached_stripe:
            settle(attempt, BUYER)  # first, so that an order paid meanwhile keeps its names
        _update_details(own, priced.quote, buyer)
        if own.reason is not Reason.EXPIRED:
            return own
    else:
        sessions.close_page(own, BUYER)
    if attempt and attempt.payment:
        return own
    with suppress(OrderClosed):  # it was paid after all, so that is the order to show
        return new_orders.create(priced, buyer, BUYER, replacing=own)
    return own


def _is_limited_by_customer(order: Order) -> bool:
    has_such_a_code = order.reservation and order.reservation.code.per_customer
    is_introductory = any("first_time_only" in line.terms for line in order.lines)
    return bool(has_such_a_code or is_introductory or order.period_line)


def _update_details(order: Order, quote: Quote, buyer: Buyer) -> None:
    """The cart is the same, but the buyer may have come back to mend a name or an address."""
    attendees = defaultdict(list)
    for unit in (unit for unit in quote.units if not unit.parent):
        added = (it.variant for it in quote.units if it.parent is unit and it.variant.is_add_on)
        alike = unit.date, unit.variant.row_id, frozenset(each.row_id for each in added)
        attendees[alike].append((unit.attendee, dict(unit.answers)))
    with lock(order) as locked:
        if order.state is not OrderState.PENDING:
            return
        before = order.email, order.name, [line.attendee for line in order.lines]
        order.name, order.billing, order.language = buyer.name, buyer.billing, buyer.language
        consents.keep_texts(given := with_first_times(buyer.consents, order.consents))
        order.consents = given
        if buyer.email != order.email:
            orders.change_email(locked, buyer.email)
        for line in order.main_lines:
            ref, add_ons = (
                line.date.ref if line.date else None,
                frozenset(it.variant_id for it in line.add_ons),
            )
            name, line.answers = attendees[ref, line.variant_id, add_ons].pop(0)
            line.attendee = line.attendee if line.is_for_the_member else name
        if before != (order.email, order.name, [line.attendee for line in order.lines]):
            timeline.record(locked, TimelineKind.DETAILS_CHANGED, BUYER)


def repeat_of(buyer: Buyer) -> Order | None:
    order = orders.with_request_key(buyer.request_key) if buyer.request_key else None
    if order and order.request_digest != buyer.request_digest:
        raise Invalid("This Idempotency-Key was first used with a different request.")
    return order
