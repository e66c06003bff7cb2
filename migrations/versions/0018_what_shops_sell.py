"""Variants and add-ons, bundles, codes with several uses, gift cards and licences"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _filled(name: str, kind: Any, value: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=value)


def upgrade() -> None:
    columns: dict[str, list[sa.Column[Any]]] = {
        "products": [
            _filled("first_time_only", sa.Boolean(), sa.false()),
            _filled("contains", sa.JSON(), "[]"),
        ],
        "variants": [
            _filled("name", sa.Text(), ""),
            _filled("on_sale", sa.Boolean(), sa.true()),
            sa.Column("on_sale_from", sa.DateTime()),
            sa.Column("on_sale_until", sa.DateTime()),
            sa.Column("limit", sa.Integer()),
            sa.Column("activations", sa.Integer()),
            _filled("is_add_on", sa.Boolean(), sa.false()),
            _filled("required", sa.Boolean(), sa.false()),
        ],
        "dates": [_filled("unlisted", sa.Boolean(), sa.false())],
        "orders": [sa.Column("gift_card", sa.Text()), _filled("gift_amount", _BIG, "0")],
        "carts": [_filled("gift_card", sa.Text(), "")],
        "ledger": [_filled("on_gift_card", sa.Boolean(), sa.false())],
        "balances": [sa.Column("currency", sa.Text())],
        "balance_entries": [sa.Column("note", sa.Text())],
        "codes": [
            _filled("products", sa.JSON(), "[]"),
            sa.Column("uses", sa.Integer()),
            sa.Column("per_customer", sa.Integer()),
            _filled("taken", sa.Integer(), "0"),
            _filled("redeemed", sa.Integer(), "0"),
            sa.Column("starts_at", sa.DateTime()),
        ],
    }
    for table, added in columns.items():
        for column in added:
            op.add_column(table, column)
    for table, name, other in (
        ("lines", "parent_id", "lines"),
        ("files", "variant_id", "variants"),
        ("balance_entries", "order_id", "orders"),
    ):
        with op.batch_alter_table(table) as altered:
            altered.add_column(sa.Column(name, sa.Integer()))
            altered.create_foreign_key(f"fk_{table}_{name}", other, [name], ["id"])
    has_one = sa.text("parent_id IS NOT NULL")
    op.create_index(
        "ix_lines_parent_id", "lines", ["parent_id"], sqlite_where=has_one, postgresql_where=has_one
    )
    op.create_index("ix_lines_variant_id", "lines", ["variant_id"])
    op.create_index("ix_balance_entries_order_id", "balance_entries", ["order_id"])
    _count_uses()
    op.create_table(
        "activations",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("grant_id", sa.Integer(), sa.ForeignKey("grants.id"), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("grant_id", "device"),
    )


def _count_uses() -> None:
    """A code's state now follows from its counts. An expired one has its `expires_at`."""
    op.execute(
        "UPDATE codes SET uses = 1, "
        "taken = CASE WHEN state IN ('reserved', 'redeemed') THEN 1 ELSE 0 END, "
        "redeemed = CASE WHEN state = 'redeemed' THEN 1 ELSE 0 END"
    )
    op.drop_index("one_reservation", "reservations")
    with op.batch_alter_table("codes") as codes:
        codes.drop_column("state")
        codes.create_check_constraint(
            op.f("ck_codes_not_overused"),
            "0 <= redeemed AND redeemed <= taken AND (uses IS NULL OR taken <= uses)",
        )
