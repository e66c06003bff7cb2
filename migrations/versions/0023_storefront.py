"""Keep the brand, pages, pictures and languages"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

_CONSENT = sa.Enum("eu", "everyone", "nobody", name="downloadconsent", native_enum=False, length=32)
# Each with what the rows that are already there get.
_REQUIRED: list[tuple[str, str, sa.types.TypeEngine[Any], str]] = [
    ("shop", "brand", sa.JSON(), "{}"),
    ("shop", "pages", sa.JSON(), "[]"),
    ("shop", "download_consent", _CONSENT, "eu"),
    ("shop", "language", sa.Text(), "en"),
    ("shop", "languages", sa.JSON(), "[]"),
    ("shop", "translations", sa.JSON(), "{}"),
    ("shop", "allowed_overlaps", sa.JSON(), "[]"),
    ("products", "group", sa.Text(), ""),
    ("products", "what_to_bring", sa.Text(), ""),
    ("products", "pictures", sa.JSON(), "[]"),
    ("receipts", "language", sa.Text(), "en"),
]


def upgrade() -> None:
    for table, name, kind, value in _REQUIRED:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=value))
    op.add_column("products", sa.Column("sample", sa.JSON(), nullable=True))
    for table in ("orders", "waitlist", "waitlist_requests", "subscribers"):
        op.add_column(table, sa.Column("language", sa.Text(), nullable=True))
