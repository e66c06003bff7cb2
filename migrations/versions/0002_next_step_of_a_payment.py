"""Keep the address of a payment's voucher"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("next_step_url", sa.Text(), nullable=True))
