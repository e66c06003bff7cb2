"""Whether the shop may send a customer what is not about an order of theirs."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import Customer, MergedCustomer, Subscriber
from models.database import db, rows_changed

_MERGED_INTO = aliased(Customer)
# Whether a customer has unsubscribed from news or from offers. If their address was merged into
# another record and has since bought again, that record's choice counts too.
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
    """Stop both news and offers to these addresses. Needs a transaction."""
    for model in (Customer, Subscriber):
        not_yet = sa.update(model).where(model.email.in_(emails), model.unsubscribed_at.is_(None))
        rows_changed(not_yet.values(unsubscribed_at=clock.now()))
