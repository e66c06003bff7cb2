"""Give each dispute a row of its own"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_MONEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# A payment had one status for all its disputes, with no id or amount. It stands for the whole
# payment until the sweep has read Stripe, which the update below asks for.
_CARRY_OVER = """
    INSERT INTO disputes
        (payment_id, status, amount, blocks_refunds, was_lost, unassigned, needs_staff, created_at)
    SELECT id, dispute, amount, dispute <> 'won', was_lost, 0,
        unseen AND (dispute = 'open' OR was_lost), coalesce(heard_at, created_at)
    FROM (
        SELECT id, dispute, amount, created_at,
            dispute <> coalesce(dispute_seen, '') AS unseen,
            dispute = 'lost' OR EXISTS (
                SELECT 1 FROM timeline
                WHERE order_id = payments.order_id AND what = 'dispute' AND detail = 'lost'
            ) AS was_lost,
            (
                SELECT min(at) FROM timeline
                WHERE order_id = payments.order_id AND what = 'dispute'
            ) AS heard_at
        FROM payments WHERE dispute IS NOT NULL
    ) AS disputed
    ORDER BY id
"""
_READ_AGAIN = """
    UPDATE attempts SET next_check_at = created_at
    WHERE id IN (SELECT attempt_id FROM payments WHERE dispute IS NOT NULL)
"""


def upgrade() -> None:
    op.create_table(
        "disputes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("stripe_id", sa.Text(), nullable=True),
        sa.Column("payment_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(length=32), nullable=False),
        sa.Column("amount", _MONEY, nullable=False),
        sa.Column("blocks_refunds", sa.Boolean(), nullable=False),
        sa.Column("was_lost", sa.Boolean(), nullable=False),
        sa.Column("unassigned", _MONEY, nullable=False),
        sa.Column("needs_staff", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["payment_id"], ["payments.id"], name=op.f("fk_disputes_payment_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_disputes")),
        sa.UniqueConstraint("stripe_id", name=op.f("uq_disputes_stripe_id")),
    )
    op.create_index(op.f("ix_disputes_payment_id"), "disputes", ["payment_id"])
    op.execute(_CARRY_OVER)
    op.execute(_READ_AGAIN)
    op.drop_index(op.f("ix_payments_dispute"), "payments")
    op.drop_column("payments", "dispute")
    op.drop_column("payments", "dispute_seen")
