"""Keep the source and the campaign that brought each order"""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("orders", sa.Column("utm_source", sa.Text(), nullable=True))
    op.add_column("orders", sa.Column("utm_campaign", sa.Text(), nullable=True))
