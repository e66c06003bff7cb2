"""What staff write down about a customer."""

from collections.abc import Sequence

import sqlalchemy as sa

from gateways import clock
from models import Customer, CustomerNote
from models.database import db, rows_changed, transaction
from rules.actors import Actor
from services import timeline
from services.customers import consent, customers


def of(customer: Customer) -> Sequence[CustomerNote]:
    query = sa.select(CustomerNote).filter_by(customer_id=customer.id)
    return db.session.scalars(query.order_by(CustomerNote.id.desc())).all()


def add(customer_id: int, text: str, actor: Actor) -> None:
    with transaction():
        _add(customers.get(customer_id, lock=True), text, actor)


def remove(customer: Customer, note_id: int, actor: Actor) -> None:
    that_one = sa.delete(CustomerNote).filter_by(id=note_id, customer_id=customer.id)
    with transaction():
        if rows_changed(that_one):
            timeline.note(actor, "Removed a note about a customer")


def record_unsubscription(customer_id: int, actor: Actor) -> None:
    """For a customer who asks staff instead of using the link in an email."""
    with transaction():
        customer = customers.get(customer_id, lock=True)
        if not customer.unsubscribed_at:
            consent.unsubscribe(customers.emails_of(customer))
            _add(customer, "Unsubscribed them from news and offers.", actor)


def _add(customer: Customer, text: str, actor: Actor) -> None:
    db.session.add(CustomerNote(customer_id=customer.id, text=text, by=actor.name, at=clock.now()))
