"""Turn a cart into an order: a new one, or the one that this buyer already has."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy.exc import IntegrityError

from gateways import clock
from models import Line, Order
from models.jobs import JobKind
from models.states import UNPAID, OrderState
from rules.actors import BUYER, Actor
from rules.errors import AnswerMissing, CodeUnavailable, Invalid, OrderClosed, QuoteChanged, SoldOut
from rules.items import MOST_SEATS_FOR_VISITORS, Unit
from rules.language import gettext
from rules.money import show
from rules.quote import Quote
from rules.verdict import Reason
from services import jobs
from services.catalogue import catalogue
from services.checkout import new_orders, resuming
from services.checkout.saved_cart import too_many_seats
from services.grants import periods
from services.limits import Asker
from services.locks import LockedOrder, lock
from services.orders import fair_share, orders, quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import member_sync, new_attempts, sessions
from services.payments.fulfil import pay_without_stripe


def for_visitor(
    cart: Cart,
    buyer: Buyer,
    method: str,
    shown: str,
    last: Order | None = None,
    *,
    unproven: Asker | None = None,
) -> Order:
    """Check out a visitor's cart. If they have an unpaid order, it is resumed or replaced.

    `shown` is the fingerprint of the quote that they last saw, and `last` is the order that their
    cart last led to. `unproven` is the visitor, or None if they have signed in with the buyer's
    email address.
    """
    if earlier := repeat_of(buyer):
        return earlier

    def check_out(own: Order | None) -> Order:
        priced = quotes.price(cart, email=buyer.email, own_order=own)
        _require_payable(priced.quote, method, shown)
        if unproven:
            fair_share.limit_unconfirmed_free_orders(priced.quote, buyer.email, unproven, own)
        if own:
            return resuming.resume_or_replace(own, priced, replace(buyer, previous_id=own.id))
        add_attempt = partial(new_attempts.add_first, method=method)
        return new_orders.create(priced, buyer, BUYER, then=add_attempt)

    own = own_order(buyer.browser, last)
    try:
        return check_out(own)
    except (IntegrityError, SoldOut, CodeUnavailable):
        # After a double click, the other request may just have placed this browser's order, or have
        # taken the last seat with it. If so, go on with that order.
        if earlier := repeat_of(buyer):
            return earlier
        rival = orders.current_for(buyer.browser)
        if rival is None or rival is own:
            raise
        return check_out(rival)


def own_order(browser: str | None, last: Order | None) -> Order | None:
    """The unpaid order that this buyer's next checkout resumes or replaces."""
    if last is None or (browser and last.current_for == browser):
        return last
    return orders.current_for(browser) or (last if last.state in UNPAID else None)


def for_seller(
    cart: Cart, buyer: Buyer, method: str, actor: Actor, *, mail_link: bool = False
) -> Order:
    """Place an order for staff or the API. A repeated request key gives the earlier order."""
    if earlier := repeat_of(buyer):
        return earlier
    try:
        priced = quotes.price(cart, email=buyer.email)
        if priced.quote.due:
            sessions.require_method(method, priced.quote.methods)
        then = queue_link if mail_link else partial(new_attempts.add_first, method=method)
        return new_orders.create(priced, buyer, actor, then=then)
    except (IntegrityError, SoldOut, CodeUnavailable):
        if earlier := repeat_of(buyer):
            return earlier
        raise


def pay(order: Order, method: str) -> str | None:
    """The URL of Stripe's page for the buyer. None if the order is free, or cannot be paid."""
    if order.state is not OrderState.PENDING:
        return None
    _require_answers(order.lines)
    if not order.due:
        _accept_free(order)
        return None
    try:
        return open_page(order, method, BUYER)
    except OrderClosed:
        return None


def open_page(order: Order, method: str, actor: Actor) -> str:
    """The URL of Stripe's page. A renewal is first checked against Stripe.

    After a backup is restored, it may have been paid or cancelled without this database knowing.
    """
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


def _require_payable(quote: Quote, method: str, shown: str) -> None:
    """Refuse a quote that is not the one the buyer saw, lacks answers, or cannot use `method`."""
    if quote.seats > MOST_SEATS_FOR_VISITORS:
        raise too_many_seats()
    if quote.fingerprint != shown:
        raise QuoteChanged(_quote_changed_message(quote))
    _require_answers(quote.units)
    if quote.due:
        sessions.require_method(method, quote.methods)


def _quote_changed_message(quote: Quote) -> str:
    total = show(quote.total, quote.currency)
    due = show(quote.due, quote.currency)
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
            asked = [catalogue.current().as_asked(text) for text in each.unanswered]
            raise AnswerMissing(each.unaccepted, asked)


def repeat_of(buyer: Buyer) -> Order | None:
    """The order that an earlier request with the same key has placed, if any."""
    order = orders.with_request_key(buyer.request_key) if buyer.request_key else None
    if order and order.request_digest != buyer.request_digest:
        raise Invalid("This Idempotency-Key was first used with a different request.")
    return order
