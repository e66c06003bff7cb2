"""The steps from an empty shop to a live one. Each is read from the shop, so none is ever lost."""

import sqlalchemy as sa

from models import ClassDate, Order
from models.database import db
from rules.catalogue import Catalogue
from services.catalogue import catalogue
from services.context import accounts
from services.set_up import trial


def taken() -> dict[str, bool]:
    """Whether each step is done, in order.

    A live shop cannot run the trial, so that counts as done.
    """
    shop, given = catalogue.current_if_any(), accounts()
    return {
        "shop": shop is not None,
        "stripe": given.has_stripe,
        "mail": bool(given.smtp_url),
        "product": bool(shop and _has_something_to_sell(shop)),
        "trial": given.live or trial.has_passed(),
        "sale": bool(db.session.scalar(sa.select(sa.exists().where(Order.paid_at.is_not(None))))),
        "live": given.live,
    }


def _has_something_to_sell(shop: Catalogue) -> bool:
    """A class cannot be booked until it has a date."""
    if any(not product.kind.has_dates for product in shop.products.values()):
        return True
    return bool(db.session.scalar(sa.select(ClassDate.id).limit(1)))
