"""Read an order whole, and lock it.

Locks are taken in one sequence: the order, its dates by id, its code or balances, its
memberships, its customer, and the receipt series.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NewType

import sqlalchemy as sa
from sqlalchemy.orm import InstanceState, joinedload, selectinload
from sqlalchemy.orm.attributes import set_committed_value

from gateways import logs
from models import Attempt, ClassDate, Grant, Line, Order, Payment, Reservation, Seat
from models.database import db, id_of, transaction
from models.inserts import insert
from rules.errors import NotFound
from rules.language import gettext

# Only this module makes one. It is good until its transaction ends.
LockedOrder = NewType("LockedOrder", Order)

# All that a line shows or decides by.
_LINE_DETAILS = (
    joinedload(Line.product, innerjoin=True),
    joinedload(Line.seats).joinedload(Seat.date).lazyload(ClassDate.product),
    joinedload(Line.grants).joinedload(Grant.balance),
)

# For many orders at once, in a few statements however many they are.
FOR_LISTS = (
    selectinload(Order.lines).options(*_LINE_DETAILS),
    selectinload(Order.payments).options(
        selectinload(Payment.refunds), selectinload(Payment.disputes)
    ),
)
_PAYMENTS = (
    joinedload(Order.attempts),
    joinedload(Order.payments),
    joinedload(Order.reservation).lazyload(Reservation.code),
)
# Few orders have refunds or disputes, so this flag spares the others a statement.
_HAS_RETURNS = Order.payments.any(sa.or_(Payment.refunds.any(), Payment.disputes.any()))
_RETURNS = (
    sa.select(Payment)
    .where(Payment.order_id == sa.bindparam("order"))
    .options(joinedload(Payment.refunds), joinedload(Payment.disputes))
    .execution_options(populate_existing=True)
)
# In a row's own info: the version at which it was read, and whether its lines were read too.
_READ_AT, _HAS_LINES = "read at", "has lines"


def query(condition: sa.ColumnElement[bool]) -> sa.Select[Order, bool]:
    """A statement for `read`. Building one costs more than running it, so keep the busy ones."""
    whole = sa.select(Order, _HAS_RETURNS).where(condition).options(*_PAYMENTS)
    return whole.execution_options(populate_existing=True)


def _bump(order_id: sa.ColumnElement[int]) -> sa.Update:
    changed = {Order.version: Order.version + 1, Order.indexed_at: sa.null()}
    return sa.update(Order).where(Order.id == order_id).values(changed)


_BY_ID = query(Order.id == sa.bindparam("id"))
_LOCK = _bump(sa.bindparam("order")).returning(Order.version)
_LINES = (
    sa.select(Line)
    .where(Line.order_id == sa.bindparam("order"))
    .options(*_LINE_DETAILS)
    .order_by(Line.id)
    .execution_options(populate_existing=True)
)


def read(
    statement: sa.Select[Order, bool], values: Mapping[str, object], *, lines: bool = True
) -> Order | None:
    """In one statement, with one more for its lines, and one for any refunds and disputes."""
    if (found := db.session.execute(statement, values).unique().first()) is None:
        return None
    order, has_returns = found
    sa.inspect(order).info.update({_READ_AT: order.version, _HAS_LINES: False})
    if has_returns:
        db.session.scalars(_RETURNS, {"order": order.id}).unique().all()
    else:
        for payment in order.payments:
            set_committed_value(payment, "refunds", [])
            set_committed_value(payment, "disputes", [])
    _point_to(order, [*order.attempts, *order.payments])
    if lines:
        _read_lines(order)
    return order


def read_by_id(order_id: int) -> Order:
    if (order := read(_BY_ID, {"id": order_id})) is None:
        raise NotFound(gettext("There is no such order."))
    return order


@contextmanager
def lock(order: Order) -> Iterator[LockedOrder]:
    """A transaction in which the order and all its parts are locked and up to date."""
    with transaction(rereading=False):
        yield take(order)


def take(order: Order) -> LockedOrder:
    """Needs a transaction. The order is read again only if someone else has locked it since."""
    info, order_id = sa.inspect(order).info, id_of(order)
    version = db.session.connection().scalar(_LOCK, {"order": order_id})
    if version is None or info.get(_READ_AT) != version - 1:
        db.session.flush()
        db.session.expire_all()
        read_by_id(order_id)
    else:
        set_committed_value(order, "version", version)
        info[_READ_AT] = version
        if not info[_HAS_LINES]:
            _read_lines(order)
    logs.order_id.set(order.public_id)
    return LockedOrder(order)


def insert_order(**values: Any) -> LockedOrder:
    """Needs a transaction, until the end of which nobody else can see the order."""
    order = insert(Order, **values)
    sa.inspect(order).info.update({_READ_AT: order.version, _HAS_LINES: True})
    return LockedOrder(order)


def locking_query(order_id: sa.ScalarSelect[int]) -> sa.Executable:
    """A statement for `lock_found`."""
    return sa.select(Order).from_statement(_bump(order_id).returning(Order))


@contextmanager
def lock_found(
    statement: sa.Executable, values: Mapping[str, object]
) -> Iterator[LockedOrder | None]:
    """Find and lock in one statement, for a caller that reads just the rows that it needs."""
    with transaction():
        if order := db.session.scalars(statement, values).first():
            logs.order_id.set(order.public_id)
        yield order and LockedOrder(order)


def _read_lines(order: Order) -> None:
    lines = db.session.scalars(_LINES, {"order": order.id}).unique().all()
    set_committed_value(order, "lines", lines)
    _point_to(order, lines)
    sa.inspect(order).info[_HAS_LINES] = True


def _point_to(order: Order, parts: Iterable[Attempt | Payment | Line]) -> None:
    """Give each part its order, since the session forgets a row that nothing refers to."""
    for part in parts:
        set_committed_value(part, "order", order)


@sa.event.listens_for(Order, "expire", raw=True)
def _forget_reading(order: InstanceState[Order], _attributes: object) -> None:
    """After an order expires, as in a rollback, the next lock must read it whole again."""
    order.info.pop(_READ_AT, None)
