"""Which orders count, in a database that has known both of Stripe's modes."""

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from models import Order
from services.context import accounts


def counts_as_real(is_live: InstrumentedAttribute[bool] = Order.live) -> sa.ColumnElement[bool]:
    """With a live key, orders made under a test key give nothing and are in no figure."""
    return is_live.is_(True) if accounts().live else sa.true()
