"""Erase what the shop holds about one person."""

from collections.abc import Collection, Iterable, Iterator

import sqlalchemy as sa

from gateways import clock
from models import (
    Activation,
    BalanceEntry,
    CartRow,
    Code,
    Customer,
    CustomerNote,
    Job,
    Line,
    MergedCustomer,
    Order,
    Receipt,
    SentMail,
)
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import IN_CHECKOUT
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import Invalid
from rules.money import show
from rules.text import folded
from rules.verdict import Reason
from rules.wording import count
from services import jobs, locks, search, timeline
from services.catalogue import catalogue
from services.checkout import checkout
from services.customers import customers, notes
from services.grants import kinds, member_terms, membership_state
from services.grants.gift_cards import GIFT_CARDS
from services.locks import LockedOrder
from services.orders import orders
from services.payments import returns
from services.upkeep import personal_data


def consequences_of_erasing(email: str) -> list[str]:
    """Raises if they cannot be erased yet."""
    customer, emails = personal_data.customer_and_emails(email)
    theirs = personal_data.orders_of(emails)
    _require_finished(order for order in theirs if not order.is_unpaid_renewal)
    has_rows = (
        sa.exists().where(model.email == email) for model in (Code, *personal_data.PERSONAL_TABLES)
    )
    gifts = personal_data.gifts_to(emails)
    if not (customer or theirs or gifts or db.session.scalar(sa.select(sa.or_(*has_rows)))):
        raise Invalid(f"The shop holds nothing under {email}.")
    shop, now = catalogue.current(), clock.now()
    said = [f"{email} is erased from {count(len(theirs), 'order')}, and from every list."]
    said += (f"So is {it}, as the two records were merged." for it in emails if it != email)
    if customer and (written := notes.of(customer)):
        said.append(f"That includes {count(len(written), 'note')} about them.")
    said += (
        f"Their membership {member_terms.name_of(it.plan)} ends now, with no refund. Its card is "
        f"removed{', and the coming seats that it paid for are released' * shop.has_classes}."
        for it in personal_data.memberships_of(emails)
        if not it.ended_at
    )
    for order in theirs:
        if order.email not in (*emails, ""):
            said.append(f"That includes their earlier try, {order.public_id}, as {order.email}.")
        coming = (
            seat.date
            for line in order.passes
            if not line.membership_id
            for seat in line.booked_seats
        )
        said += (
            f"They are booked on {date.product.name}, {shop.when(date.starts_at)} (order "
            f"{order.public_id}). The booking stays with no name, and they hear no more of it."
            for date in dict.fromkeys(coming)
            if not date.is_off(now)
        )
        if extras := _extras_on_member_seats(order):
            said.append(
                f"{show(extras, order.currency)} of add-ons on their membership's seats is "
                f"refunded (order {order.public_id})."
            )
        said += kinds.after_erasure(order)
        said += (
            f"{each.title} keeps the company, its address and its VAT number, for your accounts."
            for each in order.receipts
            if each.addressee.erased().wants_an_invoice
        )
    said += (
        f"Order {line.order.public_id}, which someone else made, has a seat in the name of "
        f"{line.attendee}. That is not erased. If it is the same person, rename it on its roster."
        for line in _seats_in_their_name(theirs)
    )
    said += (
        f"Their name and message go from the gift card of order {line.order.public_id}. It still "
        "works, but if its email has yet to go, that is not sent."
        for line in gifts
    )
    return [*said, "It cannot be undone."]


def _seats_in_their_name(theirs: list[Order]) -> Iterator[Line]:
    search.catch_up()
    # A buyer who gave no name of their own is most likely in their order's first seat.
    names = (
        order.name or next((it.attendee for it in order.lines if it.seats), "") for order in theirs
    )
    for name in sorted({folded(name) for name in names if name}):
        others = sa.select(Line).where(search.of_orders(name, Line.order_id)).order_by(Line.id)
        for line in db.session.scalars(others.where(Line.attendee.is_not(None))):
            if folded(line.attendee or "") == name and line.order not in theirs:
                yield line


def erase(email: str, actor: Actor) -> int:
    """Returns how many orders were theirs.

    Amounts, countries and receipt numbers stay, for the accounts.
    """
    for order in personal_data.orders_of(personal_data.customer_and_emails(email)[1]):
        if order.is_unpaid_renewal:
            checkout.withdraw(order, actor, Reason.REPLACED)
    with transaction():
        _, emails = personal_data.customer_and_emails(email)
        locked = [locks.take(order) for order in personal_data.orders_of(emails)]
        gifts = [(locks.take(line.order), line) for line in personal_data.gifts_to(emails)]
        memberships = [membership_state.lock(it.id) for it in personal_data.memberships_of(emails)]
        # An order's email may just have been corrected.
        still_theirs = personal_data.orders_of(emails)
        _require_finished(theirs := [order for order in locked if order in still_theirs])
        browsers = {order.browser for order in theirs}
        rows_changed(sa.delete(CartRow).where(CartRow.browser.in_(browsers - {None})))
        _forget_reasons([*(it for order in theirs for it in order.lines), *(it for _, it in gifts)])
        for order in theirs:
            forget_buyer(order)
            # A link that was made for one reader can name them.
            order.utm_source = order.utm_campaign = None
            timeline.record(order, TimelineKind.DETAILS_CHANGED, actor, "erased")
        for membership in memberships:
            membership.email = ""
            membership.name = membership.reference = membership.card_problem = None
            membership_state.end(membership, "Its member was erased.", actor)
        for giving, line in gifts:
            search.forget(giving)
            line.attendee, line.answers = None, {}
        # Without its address, a personal code would work for anyone.
        personal = sa.update(Code).where(Code.email.in_(emails))
        rows_changed(personal.values(email=None, expires_at=clock.now()))
        for model in personal_data.PERSONAL_TABLES:
            rows_changed(sa.delete(model).where(model.email.in_(emails)))
        _forget_customer(emails)
        timeline.note(actor, "Erased one person's details")
    return len(theirs)


def _forget_customer(emails: Collection[str]) -> None:
    for customer in customers.lock_all(emails).values():
        if db.session.scalar(sa.select(sa.exists().where(Order.customer_id == customer.id))):
            raise Invalid("They have just been given another order. Please look again.")
        for model in (CustomerNote, MergedCustomer):
            rows_changed(sa.delete(model).filter_by(customer_id=customer.id))
        rows_changed(sa.delete(Customer).filter_by(id=customer.id))


def _forget_reasons(lines: Iterable[Line]) -> None:
    """Erase staff's reasons for changing a balance, which can be personal. The figures stay."""
    if ids := [line.balance.id for line in lines if line.balance]:
        entries = sa.update(BalanceEntry).where(BalanceEntry.balance_id.in_(ids))
        rows_changed(entries.values(note=None))


def _require_finished(theirs: Iterable[Order]) -> None:
    for order in theirs:
        if owed := order.refunding + sum(payment.owed for payment in order.payments):
            raise Invalid(
                f"They are still owed {show(owed, order.currency)}, for order {order.public_id}. "
                "See to that first, while you can reach them."
            )
        if order.tender_by_hand and _extras_on_member_seats(order):
            raise Invalid(
                "They paid by hand for add-ons on a seat of their membership (order "
                f"{order.public_id}). Refund that seat first, while you can reach them."
            )
        is_frozen = order.stripe_tender and order.stripe_tender.frozen_by_dispute
        if is_frozen and _extras_on_member_seats(order):
            raise Invalid(
                "A dispute keeps Stripe from refunding the add-ons on a seat of their membership "
                f"(order {order.public_id}). See to that first, while you can reach them."
            )
        if _is_unfinished(order):
            raise Invalid(
                f"Order {order.public_id} is not finished. Cancel it, or wait, and then try again."
            )


def _extras_on_member_seats(order: Order) -> int:
    """What goes back when their membership ends, and its coming seats are released."""
    coming = [
        line
        for line in order.passes
        if line.membership_id and line.seats[0].date.starts_at > clock.now()
    ]
    return returns.plan(order, coming, as_credit=False).to_send if coming else 0


def _is_unfinished(order: Order) -> bool:
    """An event that waits for the seller's app counts, since erasing would delete it."""
    return order.state in IN_CHECKOUT or jobs.any_waiting(
        JobKind.APP_EVENT, Job.order_id == order.id
    )


def forget_buyer(order: LockedOrder) -> None:
    order.anonymised_at = clock.now()
    customers.move_order(order, "")
    orders.replace_token(order)
    search.forget(order)
    order.name = order.reference = order.browser = order.network_digest = None
    order.success_url = order.cancel_url = order.request_digest = order.billing = None
    for receipt in order.receipts:
        erased = sa.update(Receipt).values(addressee=receipt.addressee.erased())
        rows_changed(erased.filter_by(id=receipt.id))
    for line in order.lines:
        line.attendee, line.answers = None, {}
    # A device's name can be its owner's. The key goes on working, and its devices activate again.
    if keys := [each.id for line in order.lines for each in line.grants]:
        rows_changed(sa.delete(Activation).where(Activation.grant_id.in_(keys)))
    # The record of a gift card's email says whom it was for.
    if cards := [
        line.grants[0].id for line in order.lines if line.gives == GIFT_CARDS.name and line.grants
    ]:
        sent = sa.delete(SentMail).where(SentMail.kind == JobKind.MAIL_GIFT)
        rows_changed(sent.where(SentMail.subject_id.in_(cards)))
    for payment in order.payments:
        payment.saved_card = None
    for attempt in order.attempts:
        attempt.terms = attempt.terms | {"email": "", "success_url": "/", "cancel_url": "/"}
    # Events hold the seller's own id for the person.
    rows_changed(sa.delete(Job).where(Job.order_id == order.id, Job.kind == JobKind.APP_EVENT))
