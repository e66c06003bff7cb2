"""What staff do to an order by hand."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from gateways import clock
from models import Job, Line, Order, Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.orders import Channel, TimelineKind
from models.states import UNPAID, OrderState
from rules.errors import Invalid, NotFound, OrderClosed, SoldOut
from rules.methods import CARD
from rules.passes import new_pass_code
from rules.quote import Item
from rules.verdict import Reason
from services import jobs, timeline
from services.aftersale import refunds
from services.context import settings
from services.mail import unsent
from services.sale import checkout, credits, orders, seats, sessions
from services.sale.placing import Buyer, pay_without_stripe
from services.sale.sweep import catch_up
from services.shop import catalogue
from services.shop.quotes import Cart

_LINK_EXTENSION = timedelta(hours=24)


def book(cart: Cart, buyer: Buyer, who: str) -> Order:
    """A payment link, which is emailed to the buyer, or a cash or complimentary booking."""
    order = checkout.for_seller(cart, buyer, CARD, who)
    if order.state is OrderState.PENDING:
        with orders.locked(order):
            jobs.enqueue(JobKind.MAIL_LINK, order.id, order)
    return order


def offer_again(payment: Payment, who: str) -> Order:
    """Send a link for what a refused payment was for. After a refused card, any card can pay it."""
    old = payment.order
    if old.kept_payment or old.state in UNPAID:
        raise OrderClosed("That order is paid, or can still be paid, so it needs no new link.")
    if not old.email:
        raise Invalid("The shop no longer has that buyer's email address.")
    items = [Item(product=line.product.slug) for line in old.lines if not line.date]
    for date, wanted in Counter(line.date for line in old.lines if line.date).items():
        names = tuple(line.attendee or "" for line in old.lines if line.date is date)
        items.append(Item(date=date.ref, seats=wanted, names=names))
    region = None if payment.returned_for is Reason.CARD_COUNTRY else old.region
    once = f"offer:{old.public_id}:{clock.now():%Y%m%d}"
    buyer = Buyer(old.email, Channel.LINK, old.name, old.country, old.reference, request_key=once)
    return book(Cart(items, region=region), buyer, who)


def take_cash(order: Order, who: str) -> None:
    """Its page is expired first, so that only one of the two payments can win."""
    sessions.retire_live(order, who)
    with orders.locked(order):
        if order.state not in UNPAID or order.awaits_bank:
            raise OrderClosed("Do not take the cash: this order has been paid, or is cancelled.")
        if seats.any_date_is_off(order.seats) or not seats.secure(order.seats):
            raise SoldOut("Do not take the cash: its seats have gone.")
        order.live = True
        pay_without_stripe(order, who)


def extend_hold(order: Order, who: str) -> None:
    is_link = order.channel is Channel.LINK
    more = _LINK_EXTENSION if is_link else timedelta(seconds=settings().hold_seconds)
    with orders.locked(order):
        if order.state is not OrderState.PENDING:
            raise OrderClosed("That hold has already ended.")
        until = min(
            [
                max(order.hold_until, clock.now()) + more,
                *(seat.date.starts_at for seat in order.seats),
            ]
        )
        if until <= order.hold_until:
            raise Invalid("A hold cannot last past the start of its class.")
        order.hold_until = order.next_check_at = until
        order.closes_at = max(
            order.closes_at, until + timedelta(seconds=settings().page_grace_seconds)
        )
        timeline.record(
            order, TimelineKind.HOLD_EXTENDED, who, f"until {catalogue.current().when(until)}"
        )


def resend(order: Order, email: str, who: str) -> None:
    """Send the confirmation or the link again, to a corrected address if it differs."""
    if email != order.email and order.state is OrderState.PENDING:
        sessions.retire_live(order, who)
    kind = JobKind.MAIL_RESEND if order.state is OrderState.PAID else JobKind.MAIL_LINK
    with orders.locked(order):
        if order.state not in (OrderState.PAID, OrderState.PENDING):
            raise OrderClosed("Only a paid or pending order has anything to send.")
        if email != order.email:
            if any(entry.what is TimelineKind.MAIL_SENT for entry in order.timeline):
                _change_the_locks(order)
            order.email = email
            timeline.record(order, TimelineKind.DETAILS_CHANGED, who, "email address")
        timeline.record(
            order, TimelineKind.STAFF_ACTION, who, "Asked for its email to be sent again"
        )
        if not jobs.retry_now(
            Job.order_id == order.id, Job.kind.in_([kind, JobKind.MAIL_CONFIRMATION])
        ):
            jobs.enqueue(kind, order.id, order, occasion=f"{jobs.this_minute()}:{_digest(email)}")
        unsent.try_again(order)


def _change_the_locks(order: Order) -> None:
    """A stranger has been sent the order's address, its passes and its credits' code."""
    order.token = secrets.token_urlsafe(24)
    for line in order.lines:
        line.pass_code = line.pass_code and new_pass_code()
        if line.wallet:
            line.wallet.code = credits.new_code()


def _digest(email: str) -> str:
    return hashlib.sha256(email.encode()).hexdigest()[:8]


def rename(line: Line, name: str, who: str) -> None:
    with orders.locked(line.order):
        if (name or None) != line.attendee:
            line.attendee = name or None
            timeline.record(
                line.order, TimelineKind.DETAILS_CHANGED, who, f"name on pass {line.pass_code}"
            )


def try_again(order: Order, who: str) -> None:
    """Read the order from Stripe now, and run its failing jobs now."""
    with orders.locked(order):
        jobs.retry_now(Job.order_id == order.id, Job.error.is_not(None))
        timeline.record(order, TimelineKind.STAFF_ACTION, who, "Checked with Stripe")
    for attempt in [attempt for attempt in order.attempts if attempt.reached_stripe]:
        catch_up(attempt, who)


def mend_refund(order: Order, refund_id: int, who: str, *, send_again: bool) -> None:
    """Deal with a refund that failed, is withheld, or was made at Stripe for no one thing."""
    with orders.locked(order):
        refund = db.session.get(Refund, refund_id)
        if refund is None or refund.payment.order is not order:
            raise NotFound("This order has no such refund.")
        if refund.unassigned:
            refund.unassigned = 0
            timeline.record(order, TimelineKind.STAFF_ACTION, who, "Took a refund to be goodwill")
        elif refund.is_owed or (refund.is_withheld and not send_again):
            refund.mended_at = clock.now()
            if not send_again:
                timeline.record(
                    order, TimelineKind.STAFF_ACTION, who, "Repaid a refund another way"
                )
            elif amount := min(refund.amount, refund.payment.refundable):
                refunds.request(refund.payment, amount, who)


def save_answers(order: Order, answers: Mapping[int, Mapping[str, str]], who: str) -> None:
    """By line id. A waiver that was accepted stays accepted."""
    with orders.locked(order):
        before = [line.answers for line in order.lines]
        for line in order.lines:
            line.answers = line.answers | dict(answers.get(line.id, {}))
        if before != [line.answers for line in order.lines]:
            timeline.record(order, TimelineKind.DETAILS_CHANGED, who, "answers")
