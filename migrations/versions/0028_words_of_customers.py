"""Index customers by their words, and orders by their membership and their gifts' addresses.

The worker fills the index afterwards. Codes are indexed by when they were made.
"""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.add_column("customers", sa.Column("indexed_at", sa.DateTime()))
    waiting = sa.text("indexed_at IS NULL")
    op.create_index(
        "customers_not_indexed", "customers", ["id"], sqlite_where=waiting, postgresql_where=waiting
    )
    its_row = sa.ForeignKey("customers.id", ondelete="CASCADE")
    word = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "customer_words",
        sa.Column("row_id", sa.Integer(), its_row, primary_key=True),
        sa.Column("word", word, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_customer_words_word_row_id", "customer_words", ["word", "row_id"])
    op.create_index("ix_codes_created_at", "codes", ["created_at"])
    op.execute(
        "UPDATE orders SET indexed_at = NULL WHERE membership_id IS NOT NULL "
        "OR id IN (SELECT order_id FROM lines WHERE gives = 'gift_card')"
    )
