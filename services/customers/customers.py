"""One customer for each email address that has a paid order."""

from collections.abc import Mapping
from functools import cache

import sqlalchemy as sa

from gateways import clock
from models import Customer, Order
from models.database import db, on_sqlite, rows_changed, upsert
from rules.emails import mailbox_of
from services.locks import LockedOrder


def adopt(email: str, name: str | None) -> int | None:
    """Needs a transaction. The id of the customer with this address, who is made if need be."""
    if not email:
        return None
    values = {"email": email, "name": name, "created_at": clock.now()}
    return int(db.session.connection().scalar(_adopting(on_sqlite()), values))


def adopt_all(names: Mapping[str, str | None]) -> None:
    """Needs a transaction. For many at once, by email address."""
    now = clock.now()
    # In one sequence, so that two imports cannot each wait for the other.
    if rows := [
        {"email": each, "name": names[each], "created_at": now} for each in sorted(names) if each
    ]:
        db.session.connection().execute(upsert(Customer.__table__).on_conflict_do_nothing(), rows)


def id_for(email: str | sa.SQLColumnExpression[str]) -> sa.ScalarSelect[int]:
    return sa.select(Customer.id).where(Customer.email == email).scalar_subquery()


def count_same_mailbox(emails: sa.Select[str], email: str) -> int:
    """Among the addresses that a query gives, however they are spelled."""
    mailbox = mailbox_of(email)
    # Every spelling has the first letters of its name in this order.
    letters = [each for each in mailbox.partition("@")[0][:6] if each.isalnum()]
    [column] = emails.selected_columns
    likely = db.session.scalars(emails.where(column.like("%".join(["", *letters, ""]))))
    return sum(mailbox_of(each) == mailbox for each in likely)


def move_order(order: LockedOrder, email: str) -> None:
    """Give it this email address and, if it is paid, that customer. With none, it has none."""
    before, order.email = order.email, email
    if not order.paid_at:
        return
    both = sa.select(Customer.id).where(Customer.email.in_([before, email])).order_by(Customer.id)
    db.session.execute(both.with_for_update())
    order.customer_id = adopt(email, order.name)
    has_orders = sa.exists().where(Order.customer_id == Customer.id)
    rows_changed(sa.delete(Customer).where(Customer.email == before, ~has_orders))


@cache
def _adopting(_for_sqlite: bool) -> sa.Executable:
    """Anyone can type any address, so a name that is known is kept."""
    new = upsert(Customer.__table__)
    named = {"name": sa.func.coalesce(Customer.name, new.excluded.name)}
    return new.on_conflict_do_update(index_elements=["email"], set_=named).returning(Customer.id)
