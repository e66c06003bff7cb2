"""Plainer names for a table and a column"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "last_seen",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_last_seen")),
        sa.UniqueConstraint("name", name=op.f("uq_last_seen_name")),
    )
    op.execute("INSERT INTO last_seen (name, at) SELECT name, at FROM pulses")
    op.drop_table("pulses")
    op.drop_index(op.f("ix_orders_address_digest"), "orders")
    op.alter_column("orders", "address_digest", new_column_name="network_digest")
    op.create_index(op.f("ix_orders_network_digest"), "orders", ["network_digest"])
