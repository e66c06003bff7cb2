"""The steps from an empty shop to its first sale."""

import sqlalchemy as sa

from models import Order
from models.database import db
from services.catalogue import catalogue
from services.context import accounts, settings


def steps() -> dict[str, bool]:
    shop, given = catalogue.current_if_any(), accounts()
    return {
        "shop": shop is not None,
        "product": bool(shop and shop.products),
        "stripe": bool(settings().public_url) and given.has_stripe,
        "mail": bool(given.smtp_url),
        "sale": bool(db.session.scalar(sa.select(sa.exists().where(Order.paid_at.is_not(None))))),
    }
