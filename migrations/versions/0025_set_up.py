"""Keep what an owner sets up in the browser"""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.add_column("shop", sa.Column("country", sa.Text(), nullable=True))
    op.add_column("shop", sa.Column("sealed_accounts", sa.Text(), nullable=True))
    op.add_column(
        "shop", sa.Column("has_live_key", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("shop", sa.Column("trial_findings", sa.JSON(), nullable=True))
