"""Say which products are delivered elsewhere, and count a date's changes of place"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column(
        "products",
        sa.Column("delivered_elsewhere", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column(
        "dates", sa.Column("place_changes", sa.Integer(), nullable=False, server_default="0")
    )
