"""One customer for each email address that has a paid order, or that was imported."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from gateways import clock
from models import Customer, CustomerNote, Membership, MergedCustomer, Order
from models.database import built_once, db, rows_changed, upsert
from models.orders import Channel
from rules.emails import mailbox_of
from rules.errors import NotFound
from rules.search import searchable
from services.customers import consent
from services.locks import LockedOrder


def find_or_create(email: str, name: str | None) -> int | None:
    """The id of the customer with this address, or None for no address. Needs a transaction."""
    if not email:
        return None
    values = _row(email, name) | {"created_at": clock.now()}
    return int(db.session.connection().scalar(_adopting(), values))


def create_imported(names: Mapping[str, str | None]) -> None:
    """Create the customers that do not exist yet. `names` is by address. Needs a transaction."""
    imported = {"is_imported": True, "created_at": clock.now()}
    # In one sequence, so that two imports cannot each wait for the other.
    if rows := [_row(each, names[each]) | imported for each in sorted(names) if each]:
        db.session.connection().execute(upsert(Customer.__table__).on_conflict_do_nothing(), rows)


def find(customer_id: int, *, lock: bool = False) -> Customer | None:
    """The customer with this id, or the one that it was merged into. `lock` needs a transaction."""
    merged_into = sa.select(MergedCustomer.customer_id).filter_by(former_id=customer_id)
    its_id = sa.func.coalesce(merged_into.scalar_subquery(), customer_id)
    query = sa.select(Customer).where(Customer.id == its_id)
    if not lock:
        return db.session.scalar(query)
    query = query.with_for_update().execution_options(populate_existing=True)
    # If we waited for a merge's lock, the row is gone, and a second query finds its successor.
    return db.session.scalar(query) or db.session.scalar(query)


def get(customer_id: int, *, lock: bool = False) -> Customer:
    if (found := find(customer_id, lock=lock)) is None:
        raise NotFound("There is no such customer.")
    return found


def by_email(email: str) -> Customer | None:
    """The customer with this address, or the one that it was last merged into."""
    merged_into = sa.select(MergedCustomer.customer_id).filter_by(email=email)
    latest = merged_into.order_by(MergedCustomer.id.desc()).limit(1).scalar_subquery()
    its_id = sa.func.coalesce(id_for(email).correlate(None), latest)
    return db.session.scalar(sa.select(Customer).where(Customer.id == its_id))


def emails_of(customer: Customer) -> list[str]:
    """Their address, and then those merged into it that have not become customers again."""
    merged = sa.select(MergedCustomer.email).filter_by(customer_id=customer.id)
    merged = merged.where(~sa.exists().where(Customer.email == MergedCustomer.email))
    return [customer.email, *sorted(set(db.session.scalars(merged)))]


def lock_all(emails: Collection[str]) -> dict[str, Customer]:
    """Lock these customers, and return them by address. Any orders must be locked first."""
    query = sa.select(Customer).where(Customer.email.in_(emails)).order_by(Customer.id)
    found = db.session.scalars(query.with_for_update().execution_options(populate_existing=True))
    return {each.email: each for each in found}


def id_for(email: str | sa.SQLColumnExpression[str]) -> sa.ScalarSelect[int]:
    return sa.select(Customer.id).where(Customer.email == email).scalar_subquery()


def count_same_mailbox(emails: sa.Select[str], email: str) -> int:
    """How many of the query's addresses reach the same mailbox as `email`."""
    mailbox = mailbox_of(email)
    # Narrow the query first: every spelling has the mailbox's first letters in this sequence.
    letters = [each for each in mailbox.partition("@")[0][:6] if each.isalnum()]
    [column] = emails.selected_columns
    likely = db.session.scalars(emails.where(column.like("%".join(["", *letters, ""]))))
    return sum(mailbox_of(each) == mailbox for each in likely)


def move_order(order: LockedOrder, email: str) -> None:
    """Give the order this address and, if it is paid, that address's customer.

    Its membership moves too, and an unsubscription is copied. The old customer is deleted if
    nothing else refers to them and they have not unsubscribed.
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


@built_once
def _adopting() -> sa.Executable:
    """Anyone can type any address, so a new order never overwrites a customer's name."""
    new = upsert(Customer.__table__)
    named = {
        "name": sa.func.coalesce(Customer.name, new.excluded.name),
        "search_text": sa.case(
            (Customer.name.is_(None), new.excluded.search_text), else_=Customer.search_text
        ),
        "indexed_at": sa.case((Customer.name.is_not(None), Customer.indexed_at)),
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
