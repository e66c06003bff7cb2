"""Keep what buyers accept"""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.create_table(
        "accepted_texts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_accepted_texts")),
        sa.UniqueConstraint("digest", name=op.f("uq_accepted_texts_digest")),
    )
    op.add_column("orders", sa.Column("consents", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("carts", sa.Column("ticks", sa.JSON(), nullable=False, server_default="{}"))
