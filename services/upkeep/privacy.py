"""Export or erase what the shop holds about one person."""

from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import (
    Code,
    Customer,
    Job,
    Order,
    SignIn,
    SignInLink,
    Subscriber,
    WaitlistEntry,
    WaitlistRequest,
)
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import IN_CHECKOUT, JobState
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.errors import Invalid
from services import locks, timeline
from services.catalogue import catalogue
from services.customers import customers
from services.locks import LockedOrder
from services.orders import orders
from services.orders.public_order import PublicOrder

# Tables whose rows are about nothing but the person.
_THEIR_OWN = (Subscriber, SignIn, SignInLink, WaitlistEntry, WaitlistRequest)


def export(email: str, actor: Actor) -> dict[str, Any]:
    with transaction():
        timeline.note(actor, "Exported one person's details")

    def rows(model: Any) -> list[dict[str, Any]]:
        columns = [
            column for column in model.__table__.c if column.name not in ("id", "secret", "sent_by")
        ]
        return [
            dict(row)
            for row in db.session.execute(
                sa.select(*columns).where(model.email == email)
            ).mappings()
        ]

    others = {model.__tablename__: rows(model) for model in (Customer, Code, *_THEIR_OWN)}
    return {"email": email, "orders": [_described(order) for order in _orders(email)], **others}


def erase(email: str, actor: Actor) -> int:
    """Amounts, countries and receipt numbers stay, for the accounts. Returns how many orders."""
    with transaction():
        theirs = [locks.take(order) for order in _orders(email)]
        theirs = [order for order in theirs if order.email == email]  # unless just corrected
        if unfinished := [order.public_id for order in theirs if _is_unfinished(order)]:
            raise Invalid(
                f"Order {unfinished[0]} is not finished. Cancel it, or wait, and then try again."
            )
        for order in theirs:
            forget_buyer(order)
            timeline.record(order, TimelineKind.DETAILS_CHANGED, actor, "erased")
        # Without its address, a personal code would work for anyone.
        rows_changed(
            sa.update(Code).where(Code.email == email).values(email=None, expires_at=clock.now())
        )
        for model in _THEIR_OWN:
            rows_changed(sa.delete(model).where(model.email == email))
        timeline.note(actor, "Erased one person's details")
    return len(theirs)


def _orders(email: str) -> list[Order]:
    query = sa.select(Order).where(Order.email == email).order_by(Order.id)
    return list(db.session.scalars(query))


def _is_unfinished(order: Order) -> bool:
    untold = sa.exists().where(
        Job.order_id == order.id, Job.kind == JobKind.APP_EVENT, Job.state == JobState.WAITING
    )
    return order.state in IN_CHECKOUT or bool(db.session.scalar(sa.select(untold)))


def _described(order: Order) -> dict[str, Any]:
    return PublicOrder.of(order).model_dump(mode="json") | {
        "name": order.name,
        "placed_at": order.created_at,
        "visitor_country": order.country,
        "card_countries": [payment.card_country for payment in order.payments],
        "declines": [[decline.code, decline.card_country] for decline in order.declines],
        "lines": [
            {
                "title": line.title(catalogue.current()),
                "attendee": line.attendee,
                "answers": line.answers,
                "amount": line.amount,
            }
            for line in order.lines
        ],
        "timeline": [
            {"at": entry.at, "what": entry.what, "detail": entry.detail} for entry in order.timeline
        ],
    }


def forget_buyer(order: LockedOrder) -> None:
    order.anonymised_at = clock.now()
    customers.move_order(order, "")
    orders.replace_token(order)
    order.name = order.reference = order.browser = order.network_digest = None
    order.success_url = order.cancel_url = order.request_digest = None
    for line in order.lines:
        line.attendee, line.answers = None, {}
    for attempt in order.attempts:
        attempt.terms = attempt.terms | {"email": "", "success_url": "/", "cancel_url": "/"}
    # Events hold the seller's own id for the person.
    rows_changed(sa.delete(Job).where(Job.order_id == order.id, Job.kind == JobKind.APP_EVENT))
