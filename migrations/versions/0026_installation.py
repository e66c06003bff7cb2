"""Keep the state of the nightly backups"""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.create_table(
        "installation",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("mark", sa.Text(), nullable=False),
        sa.Column("backup_due_at", sa.DateTime(), nullable=True),
        sa.Column("backed_up_at", sa.DateTime(), nullable=True),
        sa.Column("backed_up_to_bucket", sa.Boolean(), nullable=True),
        sa.Column("backup_failures", sa.Integer(), nullable=False),
        sa.Column("backup_problem", sa.Text(), nullable=True),
        sa.CheckConstraint("id = 1", name=op.f("ck_installation_only_one")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_installation")),
    )
