"""What a person has bought."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, selectinload

from gateways import clock
from models import ClassDate, Line, Membership, Order, ProductRow, Seat
from models.database import db
from models.lines import LINE_IS_VALID
from models.orders import is_current_at
from models.states import OrderState, SeatState
from rules.verdict import Reason
from services import locks
from services.customers import customers
from services.live_mode import counts_as_real

_MOST_LISTED = 100


def orders_of(email: str | None, browser: str | None) -> Sequence[Order]:
    query = sa.select(Order).where(
        _placed_by(email, browser), Order.reason.is_distinct_from(Reason.REPLACED)
    )
    query = query.where(counts_as_real()).options(*locks.FOR_LISTS, selectinload(Order.attempts))
    return db.session.scalars(query.order_by(Order.id.desc()).limit(_MOST_LISTED)).all()


def coming_seats(email: str | None, browser: str | None) -> Sequence[Seat]:
    """Their paid seats, soonest first. A class is listed until it is over."""
    now = clock.now()
    query = sa.select(Seat).join(Seat.date).join(Seat.line).join(Line.order)
    query = query.where(_placed_by(email, browser), Seat.state == SeatState.CONFIRMED)
    query = query.where(ClassDate.starts_at > now - timedelta(days=1), counts_as_real())
    its_line = contains_eager(Seat.line)
    query = query.options(
        contains_eager(Seat.date),
        its_line.contains_eager(Line.order),
        its_line.selectinload(Line.grants),
    )
    found = db.session.scalars(query.order_by(ClassDate.starts_at, Seat.id).limit(_MOST_LISTED))
    return [seat for seat in found if not seat.date.is_off(now)]


def entitlements(*, email: str | None = None, reference: str | None = None) -> list[str]:
    if reference:
        return _in_force(Order.reference == reference)
    # A membership has one address, even if only some of its orders have been corrected.
    as_member = Order.membership_id.in_(sa.select(Membership.id).filter_by(email=email))
    bought = Order.customer_id == customers.id_for(email or ""), Order.membership_id.is_(None)
    return sorted({*_in_force(sa.and_(*bought)), *_in_force(as_member)})


def given_by(membership: Membership) -> list[str]:
    """The slugs of the products that this membership gives now."""
    return _in_force(Order.membership_id == membership.id)


def has_ended(line: Line) -> bool:
    """Whether its buyer has lost it. What a void period included may come with another period."""
    membership = line.is_void and line.is_included and line.order.membership
    return line.product.slug not in given_by(membership) if membership else line.is_void


def owned(email: str | None, browser: str | None) -> list[str]:
    """The slugs of the products that they have bought outright, and not through a membership."""
    return _in_force(sa.and_(_placed_by(email, browser), Order.membership_id.is_(None)))


def _placed_by(email: str | None, browser: str | None) -> sa.ColumnElement[bool]:
    known = ((Order.email, email), (Order.browser, browser))
    return sa.or_(sa.false(), *(column == value for column, value in known if value))


def _in_force(whose: sa.ColumnElement[bool]) -> list[str]:
    is_paid = sa.and_(Order.state == OrderState.PAID, LINE_IS_VALID, counts_as_real())
    in_force = sa.and_(is_paid, is_current_at(clock.now()))
    query = (
        sa.select(ProductRow.slug).join_from(Order, Line).join(Line.product).where(whose, in_force)
    )
    return list(db.session.scalars(query.distinct().order_by(ProductRow.slug)))
