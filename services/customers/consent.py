"""Whether the shop may send a customer what is not about an order of theirs."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import Customer, MergedCustomer, Subscriber
from models.database import db, rows_changed

_MERGED_INTO = aliased(Customer)
# From news or from offers. An address that was merged away keeps its word if it buys again.
IS_UNSUBSCRIBED = sa.or_(
    Customer.unsubscribed_at.is_not(None),
    sa.exists().where(Subscriber.email == Customer.email, Subscriber.unsubscribed_at.is_not(None)),
    sa.exists().where(
        MergedCustomer.email == Customer.email,
        MergedCustomer.customer_id == _MERGED_INTO.id,
        _MERGED_INTO.unsubscribed_at.is_not(None),
    ),
)


def has_unsubscribed(*emails: str) -> bool:
    """Whether any of these customers has."""
    found = sa.select(Customer.id).where(Customer.email.in_(emails), IS_UNSUBSCRIBED)
    return db.session.scalar(found.limit(1)) is not None


def unsubscribe(emails: Collection[str]) -> None:
    """Needs a transaction. From news and from offers."""
    for model in (Customer, Subscriber):
        not_yet = sa.update(model).where(model.email.in_(emails), model.unsubscribed_at.is_(None))
        rows_changed(not_yet.values(unsubscribed_at=clock.now()))
