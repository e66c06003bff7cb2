"""Keep what owners have been told, and which emails staff have chosen"""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("concern", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("missing_since", sa.DateTime(), nullable=True),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("told_at", sa.DateTime(), nullable=True),
        sa.Column("times_told", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"], ["staff.id"], name=op.f("fk_alerts_member_id_staff"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sa.UniqueConstraint("member_id", "concern", name=op.f("uq_alerts_member_id_concern")),
    )
    op.add_column(
        "staff",
        sa.Column("wants_sale_mail", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column("staff", sa.Column("next_summary_from", sa.DateTime(), nullable=True))
