"""Keep carts on the server, and join an order to the one that it is another try at"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "carts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("browser", sa.Text(), nullable=False, unique=True),
        sa.Column("products", sa.JSON(), nullable=False),
        sa.Column("seats", sa.JSON(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("wants_offers", sa.Boolean(), nullable=False),
        sa.Column("guests", sa.JSON(), nullable=False),
        sa.Column("has_corrections", sa.Boolean(), nullable=False),
        sa.Column("paid_order_id", sa.Integer(), nullable=False),
        sa.Column("retrying", sa.Text()),
        sa.Column("changed_at", sa.DateTime(), nullable=False, index=True),
    )
    op.add_column(
        "seats", sa.Column("was_gone", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    with op.batch_alter_table("orders") as orders:
        orders.add_column(sa.Column("code", sa.Text()))
        orders.add_column(sa.Column("previous_id", sa.Integer()))
        orders.create_foreign_key(
            "fk_orders_previous_id", "orders", ["previous_id"], ["id"], ondelete="SET NULL"
        )
    has_one = sa.text("previous_id IS NOT NULL")
    op.create_index(
        "ix_orders_previous_id",
        "orders",
        ["previous_id"],
        sqlite_where=has_one,
        postgresql_where=has_one,
    )
    op.execute(
        "UPDATE orders SET code = (SELECT codes.code FROM reservations JOIN codes "
        "ON codes.id = code_id WHERE order_id = orders.id) "
        "WHERE id IN (SELECT order_id FROM reservations)"
    )
    op.execute(
        "UPDATE orders SET previous_id = (SELECT CASE WHEN reason = 'replaced' THEN id END "
        "FROM orders AS earlier WHERE earlier.browser = orders.browser AND earlier.id < orders.id "
        "ORDER BY earlier.id DESC LIMIT 1) "
        "WHERE browser IN (SELECT browser FROM orders WHERE reason = 'replaced')"
    )
    # A link from the refusals had the refused order's number in its request key.
    op.execute(
        "UPDATE orders SET previous_id = (SELECT id FROM orders AS refused "
        "WHERE refused.public_id = substr(orders.request_key, 7, 11)) "
        "WHERE substr(request_key, 1, 6) = 'offer:'"
    )
    _gather_waitlists()


def _gather_waitlists() -> None:
    """A course's waitlist was left behind if its first date was put after another."""
    run = op.get_bind().execute
    entries = run(
        sa.text(
            "SELECT waitlist.id, email, (SELECT id FROM dates AS its WHERE "
            "its.product_id = products.id AND its.cancelled_at IS NULL ORDER BY starts_at LIMIT 1) "
            "FROM waitlist JOIN dates ON dates.id = date_id JOIN products ON products.id = "
            "product_id WHERE kind = 'course' ORDER BY state = 'left', waitlist.id"
        )
    ).all()
    kept: dict[tuple[int, str], int] = {}
    for entry_id, email, first in entries:
        if first and kept.setdefault((first, email), entry_id) != entry_id:
            run(sa.text("DELETE FROM waitlist WHERE id = :id"), {"id": entry_id})
    for (first, _), entry_id in kept.items():
        move = sa.text("UPDATE waitlist SET date_id = :first WHERE id = :id")
        run(move, {"first": first, "id": entry_id})
