"""Memberships, and credits that apply themselves"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _only_where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    _create_tables()
    false: dict[str, Any] = {"nullable": False, "server_default": sa.false()}
    columns = {
        "products": _optional(sa.String(32), "interval"),
        "orders": [
            *_optional(sa.DateTime(), "period_starts_at", "period_ends_at"),
            sa.Column("uses_credits", sa.Boolean(), **false),
        ],
        "lines": _optional(sa.DateTime(), "counts_at"),
        "attempts": [
            *_optional(sa.Text(), "charged_card"),
            *_optional(sa.Boolean(), "is_decline_final"),
        ],
        "payments": [*_optional(sa.Text(), "stripe_customer"), *_optional(sa.JSON(), "saved_card")],
        "balances": _optional(sa.DateTime(), "reminded_of"),
        "sign_in_links": _optional(sa.Text(), "browser", "back"),
        "carts": [sa.Column("keeps_credits", sa.Boolean(), **false)],
    }
    for table, added in columns.items():
        for column in added:
            op.add_column(table, column)
    for table in ("orders", "lines"):
        with op.batch_alter_table(table) as altered:
            altered.add_column(sa.Column("membership_id", sa.Integer()))
            altered.create_foreign_key(
                f"fk_{table}_membership_id", "memberships", ["membership_id"], ["id"]
            )
    with op.batch_alter_table("uploads") as uploads:
        uploads.alter_column("date_id", nullable=True)
    for table, names in (
        ("orders", ["membership_id"]),
        ("lines", ["membership_id", "counts_at"]),
        ("grants", ["valid_until"]),
    ):
        has_one = _only_where(f"{names[0]} IS NOT NULL")
        op.create_index("_".join(["ix", table, *names]), table, names, **has_one)
    op.create_index(
        "one_order_for_a_period",
        "orders",
        ["membership_id", "period_starts_at"],
        unique=True,
        **_only_where("membership_id IS NOT NULL AND state NOT IN ('cancelled', 'refunded')"),
    )


def _create_tables() -> None:
    op.create_table(
        "memberships",
        sa.Column("id", sa.Integer(), primary_key=True),
        *_required(sa.Text(), "public_id", "email", "product", "variant", "currency", "region"),
        *_required(sa.String(32), "state"),
        *_required(sa.Boolean(), "live"),
        *_required(_BIG, "amount", "revision"),
        *_required(sa.JSON(), "card_countries", "methods", "classes", "contains", "told"),
        *_required(sa.DateTime(), "joined_at", "billing_anchor", "paid_until", "renews_at"),
        *_optional(sa.Text(), "name", "reference", "country", "check_waived_by"),
        *_optional(sa.Text(), "stripe_customer", "card_session", "card_problem"),
        *_optional(sa.Integer(), "credits"),
        *_optional(sa.JSON(), "chosen_plan", "announced_plan", "card"),
        *_optional(sa.DateTime(), "announced_from", "grace_until", "resumes_at", "ended_at"),
        *_optional(sa.DateTime(), "plan_starts_at", "unbilled_from", "unbilled_until"),
        *_optional(sa.DateTime(), "next_step_at"),
        sa.UniqueConstraint("public_id"),
    )
    for name in "state email reference joined_at ended_at card_session next_step_at".split():
        op.create_index(f"ix_memberships_{name}", "memberships", [name])
    op.create_table(
        "membership_changes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("membership_id", sa.Integer(), sa.ForeignKey("memberships.id"), nullable=False),
        sa.Column("order_id", sa.Integer(), sa.ForeignKey("orders.id")),
        *_required(sa.DateTime(), "at"),
        *_required(sa.Text(), "who", "what"),
        *_required(sa.String(32), "state"),
    )
    op.create_index("ix_membership_changes_membership_id", "membership_changes", ["membership_id"])
