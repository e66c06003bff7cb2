"""Merge two records of one person."""

from collections.abc import Sequence

import sqlalchemy as sa

from gateways import clock
from models import Code, Customer, CustomerNote, MergedCustomer, Order, SentMail, WaitlistEntry
from models.database import db, rows_changed, transaction
from models.states import IN_CHECKOUT, WaitlistState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import Invalid
from rules.money import show
from rules.wording import count
from services import locks, timeline
from services.classes import waitlist
from services.customers import consent, customers, notes
from services.grants import holdings, member_terms, membership_state


def consequences(old: Customer, kept: Customer) -> list[str]:
    """Raises if they cannot be merged yet."""
    _require_possible(old.email, kept.email, orders := _orders(old.email))
    gift_money = holdings.gift_cards(old, customers.emails_of(old)).balance
    credits = holdings.usable_in(holdings.credits(old))
    moving = [
        count(len(orders), "order"),
        *[count(credits, "credit")] * bool(credits),
        *(f"{show(amount, currency)} on gift cards" for currency, amount in gift_money.items()),
    ]
    said = [
        f"{_named(old)} is merged into {_named(kept)}, with {', '.join(moving)} and "
        f"{count(len(notes.of(old)), 'note')}.",
        f"Whoever signs in as {kept.email} can open those orders and spend what is in them, and "
        "mail about them goes there. Your own app finds them under that address too.",
        "Every link and code that they have keeps working. Nobody is told of the merge.",
    ]
    said += (
        f"Their membership {member_terms.name_of(each.plan)} goes too, with its saved card."
        for each in membership_state.held_by(old.email)
    )
    if db.session.scalar(sa.select(sa.exists().where(Code.email == old.email))):
        said.append(f"Discount codes that are only for {old.email} will be for {kept.email}.")
    is_waiting = sa.exists().where(
        WaitlistEntry.email == old.email, WaitlistEntry.state == WaitlistState.WAITING
    )
    if db.session.scalar(sa.select(is_waiting)):
        said.append(
            f"Their places on waitlists move to {kept.email}, which is emailed each one. Where "
            "both wait for one date, only the earlier place is kept."
        )
    if consent.has_unsubscribed(old.email, kept.email):
        said.append("One of them has unsubscribed, so neither address gets news or offers.")
    return [*said, f"It cannot be undone. If {old.email} buys again, that makes a new record."]


def merge(old_email: str, kept_email: str, actor: Actor) -> None:
    with transaction():
        orders = [locks.take(order) for order in _orders(old_email)]
        for membership_id in sorted({order.membership_id or 0 for order in orders} - {0}):
            membership_state.lock(membership_id)
        both = customers.lock_all([old_email, kept_email])
        if not {old_email, kept_email} <= both.keys() or orders != list(_orders(old_email)):
            raise Invalid("One of those records has just changed. Please look again.")
        _require_possible(old_email, kept_email, orders)
        old, kept = both[old_email], both[kept_email]
        if consent.has_unsubscribed(old_email, kept_email):
            consent.unsubscribe([*customers.emails_of(old), *customers.emails_of(kept)])
        kept.is_imported |= old.is_imported
        kept.created_at = min(kept.created_at, old.created_at)
        customers.find_or_create(kept_email, old.name)
        for model in (CustomerNote, MergedCustomer):
            theirs = sa.update(model).filter_by(customer_id=old.id)
            rows_changed(theirs.values(customer_id=kept.id))
        for by_email in (Code, SentMail):
            rows_changed(sa.update(by_email).filter_by(email=old_email).values(email=kept_email))
        waitlist.move_places(old_email, kept_email)
        old_id, now = old.id, clock.now()
        db.session.add(
            MergedCustomer(former_id=old_id, email=old_email, customer_id=kept.id, merged_at=now)
        )
        for order in orders:
            customers.move_order(order, kept_email)
            timeline.record(order, TimelineKind.DETAILS_CHANGED, actor, "customer, by a merge")
        rows_changed(sa.delete(Customer).filter_by(id=old_id))
        timeline.note(actor, "Merged two records of one customer")


def _orders(email: str) -> Sequence[Order]:
    return db.session.scalars(sa.select(Order).filter_by(email=email).order_by(Order.id)).all()


def _require_possible(old_email: str, kept_email: str, orders: Sequence[Order]) -> None:
    if old_email == kept_email:
        raise Invalid("That is this very record. Give the address of the other one.")
    for membership in (it for it in membership_state.held_by(old_email) if it.will_continue):
        membership_state.require_no_duplicate(membership, kept_email)
    for order in orders:
        if order.state in IN_CHECKOUT and not order.is_unpaid_renewal:
            raise Invalid(
                f"Order {order.public_id}, of {old_email}, is not finished. Cancel it, or wait, "
                "and then try again."
            )


def _named(customer: Customer) -> str:
    return f"{customer.name} ({customer.email})" if customer.name else customer.email
