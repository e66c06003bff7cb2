"""Move each product's price, and what that gives, to its default variant"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_MONEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOVED = ("price", "fixed_prices", "credits", "valid_days")


def upgrade() -> None:
    op.create_table(
        "variants",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("product_id", sa.Integer(), sa.ForeignKey("products.id"), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("price", _MONEY, nullable=False),
        sa.Column("fixed_prices", sa.JSON(), nullable=False),
        sa.Column("credits", sa.Integer()),
        sa.Column("valid_days", sa.Integer()),
        sa.UniqueConstraint("product_id", "slug"),
    )
    moved = ", ".join(_MOVED)
    op.execute(
        f"INSERT INTO variants (product_id, slug, {moved}) "
        f"SELECT id, 'default', {moved} FROM products ORDER BY id"
    )
    for column in _MOVED:
        op.drop_column("products", column)
