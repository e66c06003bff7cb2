"""One customer for each email address that has a paid order, or that was imported."""

from collections.abc import Collection, Mapping
from functools import cache

import sqlalchemy as sa

from gateways import clock
from models import Customer, CustomerNote, Membership, MergedCustomer, Order
from models.database import db, on_sqlite, rows_changed, upsert
from models.orders import Channel
from rules.emails import mailbox_of
from rules.errors import NotFound
from rules.search import searchable
from services.customers import consent
from services.locks import LockedOrder


def find_or_create(email: str, name: str | None) -> int | None:
    """Needs a transaction. The id of the customer with this address, who is made if need be."""
    if not email:
        return None
    values = _row(email, name) | {"created_at": clock.now()}
    return int(db.session.connection().scalar(_adopting(on_sqlite()), values))


def create_imported(names: Mapping[str, str | None]) -> None:
    """Needs a transaction. For many at once, by email address."""
    imported = {"is_imported": True, "created_at": clock.now()}
    # In one sequence, so that two imports cannot each wait for the other.
    if rows := [_row(each, names[each]) | imported for each in sorted(names) if each]:
        db.session.connection().execute(upsert(Customer.__table__).on_conflict_do_nothing(), rows)


def find(customer_id: int, *, lock: bool = False) -> Customer | None:
    """Or the one that it has been merged into. `lock` needs a transaction."""
    merged_into = sa.select(MergedCustomer.customer_id).filter_by(former_id=customer_id)
    its_id = sa.func.coalesce(merged_into.scalar_subquery(), customer_id)
    query = sa.select(Customer).where(Customer.id == its_id)
    if not lock:
        return db.session.scalar(query)
    query = query.with_for_update().execution_options(populate_existing=True)
    # If it was a merge that held the lock, only a second look sees where that led.
    return db.session.scalar(query) or db.session.scalar(query)


def get(customer_id: int, *, lock: bool = False) -> Customer:
    if (found := find(customer_id, lock=lock)) is None:
        raise NotFound("There is no such customer.")
    return found


def by_email(email: str) -> Customer | None:
    """Or the one that this address was last merged into."""
    merged_into = sa.select(MergedCustomer.customer_id).filter_by(email=email)
    latest = merged_into.order_by(MergedCustomer.id.desc()).limit(1).scalar_subquery()
    its_id = sa.func.coalesce(id_for(email).correlate(None), latest)
    return db.session.scalar(sa.select(Customer).where(Customer.id == its_id))


def emails_of(customer: Customer) -> list[str]:
    """Their own, and then those merged into it that have no record of their own again."""
    merged = sa.select(MergedCustomer.email).filter_by(customer_id=customer.id)
    merged = merged.where(~sa.exists().where(Customer.email == MergedCustomer.email))
    return [customer.email, *sorted(set(db.session.scalars(merged)))]


def lock_all(emails: Collection[str]) -> dict[str, Customer]:
    """Needs a transaction, which has locked its orders already. By email address."""
    query = sa.select(Customer).where(Customer.email.in_(emails)).order_by(Customer.id)
    found = db.session.scalars(query.with_for_update().execution_options(populate_existing=True))
    return {each.email: each for each in found}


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
    """Give it this email address and, if it is paid, that customer. With none, it has none.

    A membership or an unsubscription goes with it. The customer that it leaves stays if there was
    more to them.
    """
    before, order.email = order.email, email
    if order.membership_id and email:
        its_own = sa.update(Membership).filter_by(id=order.membership_id, email=before)
        rows_changed(its_own.values(email=email, next_step_at=clock.now()))
    if not order.paid_at:
        return
    lock_all([before, email])
    order.customer_id = find_or_create(email, order.name)
    if consent.has_unsubscribed(before):
        consent.unsubscribe([email])
        return
    more_to_them = [
        sa.exists().where(model.customer_id == Customer.id)
        for model in (Order, CustomerNote, MergedCustomer)
    ]
    unneeded = sa.delete(Customer).where(Customer.email == before, ~sa.or_(*more_to_them))
    was_brought_by_it = order.channel is Channel.IMPORT
    rows_changed(unneeded if was_brought_by_it else unneeded.where(~Customer.is_imported))


def _row(email: str, name: str | None) -> dict[str, object]:
    return {"email": email, "name": name, "search_text": searchable(name, email)}


@cache
def _adopting(_for_sqlite: bool) -> sa.Executable:
    """Anyone can type any address, so a name that is known is kept."""
    new = upsert(Customer.__table__)
    named = {
        "name": sa.func.coalesce(Customer.name, new.excluded.name),
        "search_text": sa.case(
            (Customer.name.is_(None), new.excluded.search_text), else_=Customer.search_text
        ),
    }
    return new.on_conflict_do_update(index_elements=["email"], set_=named).returning(Customer.id)


def name_of(email: str | None) -> str | None:
    """Only for staff, or for someone who has proved that the address is theirs."""
    customer = by_email(email) if email else None
    return customer.name if customer else None


def last_language_of(email: str) -> str | None:
    """That of the newest order with this address to have one."""
    theirs = sa.select(Order.language).where(Order.email == email, Order.language.is_not(None))
    return db.session.scalar(theirs.order_by(Order.id.desc()).limit(1)) if email else None
