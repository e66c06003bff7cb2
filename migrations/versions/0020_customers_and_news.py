"""Notes on customers, merged records, the mail sent, and news for a product's owners"""

import sqlalchemy as sa
from alembic import op

from rules.search import searchable

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    _extend_customers()
    op.create_table(
        "merged_customers",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("former_id", sa.Integer(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("customer_id", sa.Integer(), sa.ForeignKey("customers.id"), nullable=False),
        sa.Column("merged_at", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("former_id"),
    )
    op.create_table(
        "customer_notes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("customer_id", sa.Integer(), sa.ForeignKey("customers.id"), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("text", "by")),
        sa.Column("at", sa.DateTime(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sent_mail",
        sa.Column("id", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("email", "subject")),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("subject_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    its_product = sa.ForeignKey("products.id", ondelete="CASCADE")
    op.create_table(
        "news",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("product_id", sa.Integer(), its_product, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("subject", "message", "by")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("last_order_id", "queued")),
        sa.Column("queued_up_to", sa.Integer()),
        *(sa.Column(name, sa.DateTime()) for name in ("sent_at", "stopped_at")),
        sqlite_autoincrement=True,
    )
    for table, column in (
        ("merged_customers", "email"),
        ("merged_customers", "customer_id"),
        ("customer_notes", "customer_id"),
        ("sent_mail", "email"),
        ("sent_mail", "at"),
    ):
        op.create_index(f"ix_{table}_{column}", table, [column])


def _extend_customers() -> None:
    database = op.get_bind()
    with op.batch_alter_table(
        "customers",
        recreate="always" if database.dialect.name == "sqlite" else "never",
        table_kwargs={"sqlite_autoincrement": True},
    ) as customers:
        customers.add_column(sa.Column("search_text", sa.Text(), nullable=False, server_default=""))
        customers.add_column(
            sa.Column("is_imported", sa.Boolean(), nullable=False, server_default=sa.false())
        )
        customers.add_column(sa.Column("unsubscribed_at", sa.DateTime()))
    known = database.execute(sa.text("SELECT id, name, email FROM customers"))
    if rows := [{"id": row.id, "text": searchable(row.name, row.email)} for row in known]:
        database.execute(sa.text("UPDATE customers SET search_text = :text WHERE id = :id"), rows)
