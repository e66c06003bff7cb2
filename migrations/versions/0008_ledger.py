"""A ledger, and one account of what has gone back of each line"""

import secrets
from collections import defaultdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_MONEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_refunds = sa.table(
    "refunds",
    *map(sa.column, ["id", "public_id", "payment_id", "state", "amount", "unassigned"]),
    *map(sa.column, ["by_hand", "failure", "quiet", "server_errors"]),
    *(sa.column(name, sa.DateTime()) for name in ("mended_at", "created_at")),
)


def upgrade() -> None:
    op.add_column("orders", sa.Column("unmatched", _MONEY, nullable=False, server_default="0"))
    op.add_column("payments", sa.Column("overpaid", _MONEY, nullable=False, server_default="0"))
    op.create_index(op.f("ix_payments_overpaid"), "payments", ["overpaid"])
    op.add_column("lines", sa.Column("goodwill", _MONEY, nullable=False, server_default="0"))
    op.add_column(
        "refunds", sa.Column("by_hand", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE refunds SET by_hand = TRUE "
        "WHERE payment_id IN (SELECT id FROM payments WHERE intent_id IS NULL)"
    )
    _replace_mended_refunds()
    _match_money_to_lines()
    _write_the_ledger()
    op.create_index(op.f("ix_orders_unmatched"), "orders", ["unmatched"])
    op.drop_index(op.f("ix_refunds_unassigned"), "refunds")
    for table, columns in {
        "refunds": ["unassigned", "mended_at"],
        "disputes": ["unassigned", "was_lost"],
        "lines": ["credited"],
    }.items():
        for column in columns:
            op.drop_column(table, column)
    op.drop_index("one_kept_payment", "payments")
    kept = sa.text("returned_for IS NULL")
    op.create_index(
        "one_tender_of_a_kind",
        "payments",
        ["order_id", "kind"],
        unique=True,
        sqlite_where=kept,
        postgresql_where=kept,
    )


def _rows(query: str, **types: Any) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query).columns(**types)))


def _add_refund(payment_id: int, amount: int, state: str, at: Any, failure: Any = None) -> None:
    row = {"payment_id": payment_id, "amount": amount, "state": state, "created_at": at}
    row |= {"public_id": secrets.token_hex(8), "by_hand": state == "succeeded", "quiet": False}
    op.execute(_refunds.insert().values(**row, failure=failure, unassigned=0, server_errors=0))


def _replace_mended_refunds() -> None:
    """One was sent again, covered by money that went back at Stripe, or repaid by hand.

    Only the timeline tells the last from the others, and it now gets a refund of its own.
    """
    repayments = defaultdict(list)
    for order_id, at in _rows(
        "SELECT order_id, at FROM timeline WHERE detail LIKE 'Repaid a %another way' "
        "AND what = 'staff_action' ORDER BY id",
        at=sa.DateTime(),
    ):
        repayments[order_id].append(at)
    for row in _rows(
        "SELECT order_id, payment_id, refunds.amount, mended_at FROM refunds "
        "JOIN payments ON payments.id = payment_id WHERE mended_at IS NOT NULL "
        "ORDER BY mended_at DESC",
        mended_at=sa.DateTime(),
    ):
        for at in repayments[row.order_id]:
            if timedelta() <= at - row.mended_at < timedelta(seconds=2):
                repayments[row.order_id].remove(at)
                _add_refund(row.payment_id, row.amount, "succeeded", at)
                break
    op.execute("UPDATE refunds SET state = 'unneeded' WHERE mended_at IS NOT NULL")


def _match_money_to_lines() -> None:
    """A line that was voided at Stripe, and goodwill, used to leave no mark on any line."""
    op.execute("""
        UPDATE lines SET refunded = amount WHERE voided_at IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM wallets WHERE line_id = lines.id AND json_array_length(classes) > 0
        )
    """)
    for sale in _rows(
        """
        SELECT payments.id, order_id, total, sum(back) AS promised, sum(unassigned) AS unassigned,
            max(won_at) AS won_at
        FROM (
            SELECT payment_id, amount AS back, unassigned, NULL AS won_at
            FROM refunds WHERE state <> 'unneeded'
            UNION ALL
            SELECT payment_id, CASE WHEN status = 'lost' THEN amount ELSE 0 END, unassigned,
                CASE WHEN was_lost AND status <> 'lost' THEN created_at END
            FROM disputes
        ) AS returned
        JOIN payments ON payments.id = payment_id JOIN orders ON orders.id = order_id
        WHERE returned_for IS NULL AND paid_at IS NOT NULL
        GROUP BY payments.id, order_id, total
        """,
        won_at=sa.DateTime(),
    ):
        lines = _rows(
            f"SELECT id, amount, refunded FROM lines WHERE order_id = {sale.order_id:d} "
            "ORDER BY voided_at IS NOT NULL, id DESC"
        )
        surplus = min(int(sale.promised), sale.total) - sum(line.refunded for line in lines)
        if surplus < 0 and sale.won_at:  # staff decide on what the loss had ended
            _add_refund(sale.id, -surplus, "in_question", sale.won_at)
        _forgive(sale.id, int(sale.promised) - sale.total)
        unmatched = max(0, min(int(sale.unassigned), surplus))
        op.execute(f"UPDATE orders SET unmatched = {unmatched:d} WHERE id = {sale.order_id:d}")
        goodwill = surplus - unmatched
        for line in lines:
            if (share := min(goodwill, line.amount - line.refunded)) > 0:
                op.execute(f"UPDATE lines SET goodwill = {share:d} WHERE id = {line.id:d}")
                goodwill -= share
    op.execute(
        "UPDATE disputes SET needs_staff = FALSE WHERE status IN ('won', 'closed', 'blocked')"
    )


def _forgive(payment_id: int, excess: int) -> None:
    """A repayment by hand used not to count, so more could be owed than was left."""
    for row in _rows(
        "SELECT id, amount, state, failure, created_at FROM refunds "
        f"WHERE payment_id = {payment_id:d} AND state IN ('failed', 'withheld') ORDER BY id",
        created_at=sa.DateTime(),
    ):
        if excess <= 0:
            return
        op.execute(f"UPDATE refunds SET state = 'unneeded' WHERE id = {row.id:d}")
        if row.amount > excess:
            _add_refund(payment_id, row.amount - excess, row.state, row.created_at, row.failure)
        excess -= row.amount


def _write_the_ledger() -> None:
    op.create_table(
        "ledger",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("at", sa.DateTime(), nullable=False, index=True),
        sa.Column("kind", sa.String(length=32), nullable=False),
        sa.Column("amount", _MONEY, nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("live", sa.Boolean(), nullable=False),
        sa.Column("of_sale", sa.Boolean(), nullable=False),
        sa.Column("order_id", sa.Integer(), sa.ForeignKey("orders.id"), nullable=False, index=True),
        sa.Column("payment_id", sa.Integer(), sa.ForeignKey("payments.id"), nullable=False),
        sa.Column("refund_id", sa.Integer(), sa.ForeignKey("refunds.id")),
        sa.Column("dispute_id", sa.Integer(), sa.ForeignKey("disputes.id")),
    )
    op.execute("""
        INSERT INTO ledger
            (at, kind, amount, currency, live, of_sale, order_id, payment_id, refund_id, dispute_id)
        SELECT at, moved.kind, moved.amount, payments.currency, live, returned_for IS NULL,
            order_id, payment_id, refund_id, dispute_id
        FROM (
            SELECT payments.id AS payment_id, amount,
                CASE WHEN returned_for IS NULL THEN 'sale' ELSE 'refused_payment' END AS kind,
                CASE WHEN returned_for IS NULL THEN paid_at ELSE payments.created_at END AS at,
                CAST(NULL AS INTEGER) AS refund_id, CAST(NULL AS INTEGER) AS dispute_id
            FROM payments JOIN orders ON orders.id = order_id
            UNION ALL
            SELECT payment_id, -refunds.amount,
                CASE WHEN by_hand AND intent_id IS NOT NULL THEN 'repayment' ELSE 'refund' END,
                coalesce(
                    (SELECT issued_at FROM receipts WHERE refund_id = refunds.id),
                    refunds.created_at
                ),
                refunds.id, NULL
            FROM refunds JOIN payments ON payments.id = payment_id
            WHERE refunds.state IN ('pending', 'succeeded')
            UNION ALL
            SELECT payment_id, -disputes.amount, 'lost_dispute',
                coalesce(
                    (
                        SELECT max(at) FROM timeline WHERE timeline.order_id = payments.order_id
                        AND what = 'dispute' AND detail LIKE '%lost'
                    ),
                    disputes.created_at
                ),
                NULL, disputes.id
            FROM disputes JOIN payments ON payments.id = payment_id WHERE status = 'lost'
        ) AS moved
        JOIN payments ON payments.id = payment_id JOIN orders ON orders.id = order_id
        WHERE moved.amount <> 0 AND payments.state = 'captured'
            AND (returned_for IS NOT NULL OR paid_at IS NOT NULL)
        ORDER BY at, moved.amount DESC
    """)
