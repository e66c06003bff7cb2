"""The receipts, invoices and credit notes that a month issued."""

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager

from models import Receipt
from services.books.months import Month
from services.live_mode import counts_as_real
from services.reports.listing import Query


def in_month(month: Month) -> Query:
    query = sa.select(Receipt).join(Receipt.order).options(contains_eager(Receipt.order))
    return Query(query.where(month.has(Receipt.issued_at), counts_as_real()), Receipt.id)
