"""Remember the forms that have been sent"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "submissions",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, unique=True),
        sa.Column("form", sa.Text(), nullable=False, index=True),
        sa.Column("led_to", sa.Text()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
