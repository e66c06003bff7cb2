"""What a person has bought."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from models import Line, Order, ProductRow
from models.database import db
from models.lines import LINE_IS_VALID
from models.states import OrderState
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


def entitlements(*, email: str | None = None, reference: str | None = None) -> list[str]:
    return _in_force(
        Order.reference == reference
        if reference
        else Order.customer_id == customers.id_for(email or "")
    )


def owned(email: str | None, browser: str | None) -> list[str]:
    return _in_force(_placed_by(email, browser))


def _placed_by(email: str | None, browser: str | None) -> sa.ColumnElement[bool]:
    known = ((Order.email, email), (Order.browser, browser))
    return sa.or_(sa.false(), *(column == value for column, value in known if value))


def _in_force(whose: sa.ColumnElement[bool]) -> list[str]:
    in_force = sa.and_(Order.state == OrderState.PAID, LINE_IS_VALID, counts_as_real())
    query = (
        sa.select(ProductRow.slug).join_from(Order, Line).join(Line.product).where(whose, in_force)
    )
    return list(db.session.scalars(query.distinct().order_by(ProductRow.slug)))
