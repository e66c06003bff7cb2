"""Parity, exchange rates, each order's own rate, and the count of visitors"""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

_ITS_REGION = "FROM regions WHERE slug = orders.region AND regions.currency = orders.currency"


def upgrade() -> None:
    for name in ("parity", "rates"):
        op.add_column("shop", sa.Column(name, sa.JSON(), nullable=True))
    op.add_column("shop", sa.Column("rates_due_at", sa.DateTime(), nullable=True))
    op.add_column("shop", sa.Column("rates_problem", sa.Text(), nullable=True))
    op.add_column("shop", sa.Column("price_levels", sa.Text(), nullable=True))
    for name in ("card_from", "region"):
        op.add_column("waitlist", sa.Column(name, sa.Text(), nullable=True))
    for name in ("country", "card_from", "region"):
        op.add_column("waitlist_requests", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("orders", sa.Column("rate", sa.Text(), nullable=True))
    op.add_column("orders", sa.Column("rate_base", sa.Text(), nullable=True))
    # Their own rate was not kept, so their region's present one is the nearest that there is.
    op.execute(
        f"UPDATE orders SET rate = (SELECT rate {_ITS_REGION}), "
        "rate_base = (SELECT currency FROM shop) "
        f"WHERE currency <> (SELECT currency FROM shop) AND EXISTS (SELECT 1 {_ITS_REGION})"
    )
    op.create_table(
        "visits",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("country", sa.Text(), nullable=False),
        sa.Column("discounted", sa.Boolean(), nullable=False),
        sa.Column("visitors", sa.Integer(), nullable=False),
        sa.Column("marks", sa.LargeBinary(), nullable=True),
        sa.UniqueConstraint("day", "country", "discounted"),
    )
