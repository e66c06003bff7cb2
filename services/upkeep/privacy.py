"""Export or erase what the shop holds about one person."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import (
    Activation,
    Balance,
    BalanceEntry,
    CartRow,
    Code,
    Customer,
    CustomerNote,
    Job,
    Line,
    Membership,
    MergedCustomer,
    Order,
    Receipt,
    SentMail,
    SignIn,
    SignInLink,
    Subscriber,
    WaitlistEntry,
    WaitlistRequest,
)
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import IN_CHECKOUT, JobState, OrderState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import Invalid
from rules.money import show
from rules.text import folded
from rules.verdict import Reason
from rules.wording import count
from services import locks, search, timeline
from services.catalogue import catalogue
from services.checkout import checkout
from services.customers import attendance, customers, notes
from services.grants import balances, kinds, licences, member_terms, membership_state
from services.grants.gift_cards import GIFT_CARDS
from services.grants.public_membership import PublicMembership
from services.locks import LockedOrder
from services.memberships import changes
from services.orders import consents, orders
from services.orders.public_order import PublicOrder
from services.payments import returns

# Tables whose rows are about nothing but the person.
_THEIR_OWN = (
    CartRow,
    Subscriber,
    SignIn,
    SignInLink,
    WaitlistEntry,
    WaitlistRequest,
    SentMail,
    MergedCustomer,
)
_NOT_EXPORTED = (
    "id",
    "secret",
    "back",
    "sent_by",
    "browser",
    "retrying",
    "has_corrections",
    "paid_order_id",
    "gift_card",
    "search_text",
    "subject_id",
    "former_id",
    "customer_id",
)


def export(email: str, actor: Actor) -> dict[str, Any]:
    with transaction():
        timeline.note(actor, "Exported one person's details")
    customer, emails = _person(email)

    def rows(model: Any) -> list[dict[str, Any]]:
        columns = [column for column in model.__table__.c if column.name not in _NOT_EXPORTED]
        return [
            dict(row)
            for row in db.session.execute(
                sa.select(*columns).where(model.email.in_(emails))
            ).mappings()
        ]

    others = {model.__tablename__: rows(model) for model in (Customer, Code, *_THEIR_OWN)}
    gifts = _gifts_to(emails)
    others["gifts_to_them"] = [{"name": it.attendee, **it.answers} for it in gifts]
    others["balances_of_those_gifts"] = [_described_balance(it.balance) for it in gifts]
    others["notes"] = [
        {"at": it.at, "by": it.by, "text": it.text}
        for it in (notes.of(customer) if customer else [])
    ]
    others["attendance"] = [
        {"date": it.date.ref, "order": it.order_id, "seats": it.seats, "arrived": it.arrived}
        | {"outcome": it.outcome}
        for it in (attendance.of(customer) if customer else [])
    ]
    others["memberships"] = [_described_membership(it) for it in _memberships(emails)]
    return {"email": email, "orders": [_described(order) for order in _orders(emails)], **others}


def consequences_of_erasing(email: str) -> list[str]:
    """Raises if they cannot be erased yet."""
    customer, emails = _person(email)
    theirs = _orders(emails)
    _require_finished(order for order in theirs if not order.is_unpaid_renewal)
    has_rows = (sa.exists().where(model.email == email) for model in (Code, *_THEIR_OWN))
    gifts = _gifts_to(emails)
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
        for it in _memberships(emails)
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
    """Amounts, countries and receipt numbers stay, for the accounts. Returns how many orders."""
    for order in _orders(_person(email)[1]):
        if order.is_unpaid_renewal:
            checkout.withdraw(order, actor, Reason.REPLACED)
    with transaction():
        _, emails = _person(email)
        locked = [locks.take(order) for order in _orders(emails)]
        gifts = [(locks.take(line.order), line) for line in _gifts_to(emails)]
        memberships = [membership_state.lock(it.id) for it in _memberships(emails)]
        still_theirs = _orders(emails)  # unless just corrected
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
        for model in _THEIR_OWN:
            rows_changed(sa.delete(model).where(model.email.in_(emails)))
        _forget_customer(emails)
        timeline.note(actor, "Erased one person's details")
    return len(theirs)


def _person(email: str) -> tuple[Customer | None, list[str]]:
    """With every address of theirs."""
    customer = customers.by_email(email)
    return customer, customers.emails_of(customer) if customer else [email]


def _memberships(emails: Collection[str]) -> Sequence[Membership]:
    theirs = sa.select(Membership).where(Membership.email.in_(emails))
    return db.session.scalars(theirs.order_by(Membership.id)).all()


def _described_membership(membership: Membership) -> dict[str, Any]:
    return PublicMembership.of(membership).model_dump(mode="json") | {
        "name": membership.name,
        "plan": vars(membership.plan),
        "card": membership.card and membership.card.label,
        "history": [{"at": it.at, "what": it.what} for it in changes.history(membership)],
    }


def _forget_customer(emails: Collection[str]) -> None:
    for customer in customers.lock_all(emails).values():
        if db.session.scalar(sa.select(sa.exists().where(Order.customer_id == customer.id))):
            raise Invalid("They have just been given another order. Please look again.")
        for model in (CustomerNote, MergedCustomer):
            rows_changed(sa.delete(model).filter_by(customer_id=customer.id))
        rows_changed(sa.delete(Customer).filter_by(id=customer.id))


def _forget_reasons(lines: Iterable[Line]) -> None:
    """Why staff changed a balance can be personal. The figures stay, and the timeline says who."""
    if ids := [line.balance.id for line in lines if line.balance]:
        entries = sa.update(BalanceEntry).where(BalanceEntry.balance_id.in_(ids))
        rows_changed(entries.values(note=None))


def _orders(emails: Collection[str]) -> list[Order]:
    """With the unpaid tries that led to them, which may be under a mistyped address."""
    found: list[Order] = []
    condition: sa.ColumnElement[bool] = Order.email.in_(emails)
    while more := db.session.scalars(sa.select(Order).where(condition)).all():
        found += more
        earlier = {order.previous_id for order in more} - {None, *(order.id for order in found)}
        condition = sa.and_(Order.id.in_(earlier), Order.state == OrderState.CANCELLED)
    return sorted(found, key=lambda order: order.id)


def _gifts_to(emails: Collection[str]) -> Sequence[Line]:
    query = sa.select(Line).where(Line.gives == GIFT_CARDS.name).order_by(Line.id)
    return db.session.scalars(query.where(Line.answers["email"].as_string().in_(emails))).all()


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
    untold = sa.exists().where(
        Job.order_id == order.id, Job.kind == JobKind.APP_EVENT, Job.state == JobState.WAITING
    )
    return order.state in IN_CHECKOUT or bool(db.session.scalar(sa.select(untold)))


def _described(order: Order) -> dict[str, Any]:
    return PublicOrder.of(order).model_dump(mode="json") | {
        "name": order.name,
        "billing": order.billing and vars(order.billing),
        "documents": [{"number": it.number, "to": it.addressee.text} for it in order.receipts],
        "consents": [
            {"at": it.at, "title": it.title, "text": consents.body_of(it)} for it in order.consents
        ],
        "placed_at": order.created_at,
        "visitor_country": order.country,
        "utm_source": order.utm_source,
        "utm_campaign": order.utm_campaign,
        "card_countries": [payment.card_country for payment in order.payments],
        "declines": [[decline.code, decline.card_country] for decline in order.declines],
        "lines": [
            {
                "title": line.title(catalogue.current()),
                "attendee": line.attendee,
                "answers": line.answers,
                "amount": line.amount,
                "devices": [it.device for grant in line.grants for it in licences.devices(grant)],
            }
            | ({"balance": _described_balance(line.balance)} if line.balance else {})
            for line in order.lines
        ],
        "timeline": [
            {"at": entry.at, "what": entry.what, "detail": entry.detail} for entry in order.timeline
        ],
    }


def _described_balance(balance: Balance | None) -> dict[str, Any]:
    """Gift money is in minor units of its currency. Credits have none."""
    if balance is None:
        return {}
    entries = [
        {"at": entry.at, "what": entry.why, "change": entry.change, "note": entry.note}
        for entry, _ in balances.history(balance)
    ]
    left = {"left": balance.usable_at(clock.now()), "currency": balance.currency}
    return left | {"expires": balance.grant.valid_until, "history": entries}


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
