"""Which orders count, in a database that has known both of Stripe's modes."""

import sqlalchemy as sa

from models import Order
from services.context import settings


def counts_as_real() -> sa.ColumnElement[bool]:
    """With a live key, orders made under a test key give nothing and are in no figure."""
    return Order.live.is_(True) if settings().live else sa.true()
