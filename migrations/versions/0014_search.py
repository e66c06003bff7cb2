"""Index orders and the timeline by their words. The worker fills the index afterwards."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("orders", sa.Column("indexed_at", sa.DateTime()))
    waiting = sa.text("indexed_at IS NULL")
    op.create_index("not_indexed", "orders", ["id"], sqlite_where=waiting, postgresql_where=waiting)
    word = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    for name, table in (("order_words", "orders"), ("timeline_words", "timeline")):
        its_row = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
        op.create_table(
            name,
            sa.Column("row_id", sa.Integer(), its_row, primary_key=True),
            sa.Column("word", word, primary_key=True),
            sqlite_with_rowid=False,
        )
        op.create_index(f"ix_{name}_word_row_id", name, ["word", "row_id"])
