"""A few products to try the shop with, in its own currency and with dates that are to come."""

from datetime import timedelta
from decimal import Context, Decimal
from io import BytesIO

import sqlalchemy as sa

from gateways import clock
from models import ProductRow
from models.database import rows_changed
from rules import exchange
from rules.actors import Actor
from rules.errors import Invalid
from rules.money import LEAST_PAYMENTS, to_major
from rules.products import SAMPLE_NAMES, Product
from services.catalogue import catalogue, files
from services.context import accounts
from services.storage import stores

_CLASS, _PACK, _DOWNLOAD = SAMPLE_NAMES
_FILE = b"This is the sample download. Your own products can have files of any kind.\n"
# For a currency with no known rate. It puts each price over Stripe's minimum in any of them.
_PER_EURO_IF_UNKNOWN = Decimal(2000)


def load(actor: Actor) -> None:
    shop = catalogue.current()
    if shop.products:
        raise Invalid("The shop has products already, so it needs no samples.")
    if accounts().live:
        raise Invalid("The shop is live, so buyers would pay real money for the samples.")
    # Check the bucket first, or the download could go on sale with no file.
    stores.writable()
    first_day = shop.day_of(clock.now()) + timedelta(days=2)
    weekly = {"weekdays": ["tue", "sat"], "time": "18:00", "capacity": 8}
    products = {
        _CLASS: {
            "kind": "class",
            "description": "Book a seat, and you get a pass to scan at the door.",
            "price": _about(25, shop.currency),
            "minutes": 90,
            "repeats": [weekly | {"from": first_day, "until": first_day + timedelta(days=27)}],
        },
        _PACK: {
            "kind": "pack",
            "description": "Five seats in the sample class, to book when you like.",
            "price": _about(100, shop.currency),
            "credits": 5,
            "valid_days": 90,
            "classes": [_CLASS],
        },
        _DOWNLOAD: {
            "kind": "digital",
            "description": "Buy it, and its file is yours straight away.",
            "price": _about(10, shop.currency),
        },
    }
    named = {slug: entry | {"name": SAMPLE_NAMES[slug]} for slug, entry in products.items()}
    catalogue.apply({"products": named}, actor, "Added the sample products")
    files.add(catalogue.product_row(_DOWNLOAD), "sample.txt", BytesIO(_FILE), actor)


def on_sale() -> list[Product]:
    return [each for each in catalogue.current().on_sale if each.is_a_sample]


def take_off_sale() -> None:
    """Needs `changing_the_shop`."""
    still_samples = sa.tuple_(ProductRow.slug, ProductRow.name).in_(SAMPLE_NAMES.items())
    rows_changed(sa.update(ProductRow).where(still_samples).values(on_sale=False))


def end() -> None:
    if catalogue.current_if_any() and on_sale():
        with catalogue.changing_the_shop():
            take_off_sale()


def _about(euros: int, currency: str) -> int:
    if published := exchange.bundled().last_good.get(currency):
        per_euro = published.per_euro
    elif currency in LEAST_PAYMENTS:
        per_euro = 2 * to_major(LEAST_PAYMENTS[currency], currency)
    else:
        per_euro = _PER_EURO_IF_UNKNOWN
    return int(Context(prec=2).multiply(per_euro, euros))
