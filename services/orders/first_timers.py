"""Products that are only for someone who has never bought."""

import sqlalchemy as sa

from models import Line, Order
from models.database import lock_name
from models.orders import other_than
from models.states import UNPAID, GrantState, OrderState
from rules.emails import mailbox_of
from rules.errors import Invalid
from rules.language import gettext
from rules.quote import Quote
from services.customers import customers
from services.live_mode import counts_as_real
from services.locks import LockedOrder

_IS_INTRODUCTORY = Order.lines.any(Line.terms["first_time_only"].as_boolean())


def require_new(quote: Quote, email: str | None, excluding: Order | None) -> None:
    """Refuse a first-time product to an address that has bought, or has one in another checkout.

    An order that was refunded in full does not count.
    """
    wanted = next((unit.product for unit in quote.introductory), None)
    if not (wanted and email):
        return
    theirs = sa.select(Order.email).where(other_than(excluding), counts_as_real())
    keeps_something = Order.lines.any(Line.grants.any(state=GrantState.VALID))  # or a credit for it
    has_bought = sa.or_(Order.state == OrderState.SETTLING, keeps_something)
    if customers.count_same_mailbox(theirs.where(has_bought), email):
        raise Invalid(
            gettext(
                "%(name)s is for first-time customers, and this address has bought from us before.",
                name=wanted.name,
            )
        )
    if customers.count_same_mailbox(theirs.where(Order.state.in_(UNPAID), _IS_INTRODUCTORY), email):
        raise Invalid(
            gettext(
                "%(name)s is for first-time customers, and this address has such an offer in "
                "another checkout.",
                name=wanted.name,
            )
        )


def claim(order: LockedOrder, quote: Quote) -> None:
    """Check again under a lock, so that of two checkouts at once only one is the first.

    If this raises, the caller must roll back.
    """
    if quote.introductory:
        lock_name(f"first order of {mailbox_of(order.email)}")
        require_new(quote, order.email, order)
