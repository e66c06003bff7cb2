"""Products that are only for someone who has never bought."""

from collections.abc import Iterable

import sqlalchemy as sa

from models import Line, Order
from models.database import lock_name
from models.states import UNPAID, OrderState
from rules.emails import mailbox_of
from rules.errors import Invalid
from rules.items import Unit
from services.customers import customers
from services.live_mode import counts_as_real
from services.locks import LockedOrder

_IS_INTRODUCTORY = Order.lines.any(Line.terms["first_time_only"].as_boolean())


def require_new(units: Iterable[Unit], email: str | None, but_for: Order | None) -> None:
    """An order that was refunded whole does not count. An open checkout for such a product does."""
    wanted = next((unit.product for unit in units if "first_time_only" in unit.terms), None)
    if not (wanted and email):
        return
    theirs = sa.select(Order.email).where(
        Order.id != (but_for.id if but_for else 0), counts_as_real()
    )
    has_bought = Order.state.in_([OrderState.SETTLING, OrderState.PAID])
    for condition, why in (
        (has_bought, "has bought from us before"),
        (
            sa.and_(Order.state.in_(UNPAID), _IS_INTRODUCTORY),
            "has such an offer in another checkout",
        ),
    ):
        if customers.count_same_mailbox(theirs.where(condition), email):
            raise Invalid(f"{wanted.name} is for first-time customers, and this address {why}.")


def claim(order: LockedOrder, units: Iterable[Unit]) -> None:
    """So that two checkouts at once cannot both be the first. The caller must roll back."""
    if introductory := [unit for unit in units if "first_time_only" in unit.terms]:
        lock_name(f"first order of {mailbox_of(order.email)}")
        require_new(introductory, order.email, order)
