"""The words by which orders, customers and timeline entries are found. They can be made again."""

import sqlalchemy as sa

from models.base import Base


def _words_of(name: str, table: str) -> sa.Table:
    # Sorted by bytes, so that the words with one prefix are one range of the index.
    word = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    return sa.Table(
        name,
        Base.metadata,
        sa.Column("row_id", sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("word", word, primary_key=True),
        sa.Index(None, "word", "row_id"),
        sqlite_with_rowid=False,
    )


CUSTOMER_WORDS = _words_of("customer_words", "customers")
ORDER_WORDS = _words_of("order_words", "orders")
TIMELINE_WORDS = _words_of("timeline_words", "timeline")
