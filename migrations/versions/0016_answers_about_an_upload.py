"""Keep what staff have said about a file, between one preview and the next"""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("answers", sa.JSON(), nullable=True))
