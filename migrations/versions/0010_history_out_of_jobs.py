"""Give their own rows to what jobs and request keys were read for, and to undone scans"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

# Each new flag, with the rows on which it is true.
_FLAGS = {
    ("orders", "is_walk_in"): "request_key LIKE 'door:%'",
    ("orders", "confirmation_done"): """
        paid_at IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM jobs
            WHERE order_id = orders.id AND kind = 'mail_confirmation' AND state <> 'done'
        )
    """,
    ("payments", "refusal_mailed"): """
        id IN (SELECT subject_id FROM jobs WHERE kind = 'mail_returned')
        OR (returned_for IS NOT NULL AND state = 'released')
    """,
    ("attempts", "leads_to_order"): """
        NOT EXISTS (
            SELECT 1 FROM timeline WHERE order_id = attempts.order_id AND what = 'details_changed'
                AND detail = 'email address' AND at >= attempts.created_at
        ) AND CAST(terms AS TEXT) NOT LIKE '%"success_url": "/"%' -- as erasure leaves it
    """,
}


def upgrade() -> None:
    op.add_column("orders", sa.Column("version", sa.Integer(), nullable=False, server_default="0"))
    for (table, name), condition in _FLAGS.items():
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
        op.execute(f"UPDATE {table} SET {name} = TRUE WHERE {condition}")
    _record_departures()
    op.create_table(
        "undone_arrivals",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "arrival_id", sa.Integer(), sa.ForeignKey("arrivals.id"), nullable=False, unique=True
        ),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
    )
    with op.batch_alter_table("arrivals") as arrivals:
        arrivals.drop_constraint(op.f("uq_arrivals_seat_id"))
        arrivals.create_index(op.f("ix_arrivals_seat_id"), ["seat_id"])
    if op.get_bind().dialect.name == "sqlite":  # so that a deleted job's id is not used again
        with op.batch_alter_table(
            "jobs", recreate="always", table_kwargs={"sqlite_autoincrement": True}
        ):
            pass


def _record_departures() -> None:
    departures = op.create_table(
        "departures",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("line_id", sa.Integer(), sa.ForeignKey("lines.id"), nullable=False, index=True),
        sa.Column(
            "date_id",
            sa.Integer(),
            sa.ForeignKey("dates.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("date_was_cancelled", sa.Boolean(), nullable=False),
    )
    op.execute("""
        INSERT INTO departures (line_id, date_id, date_was_cancelled)
        SELECT lines.id, seats.date_id, TRUE FROM jobs
        JOIN lines ON lines.order_id = jobs.order_id
        JOIN seats ON seats.line_id = lines.id
            AND seats.date_id + 0 = jobs.subject_id -- "+ 0" keeps it off the date's index
        WHERE jobs.kind = 'mail_cancelled' AND lines.id IN (SELECT line_id FROM grants)
        ORDER BY lines.id
    """)
    bind = op.get_bind()
    dates = set(bind.scalars(sa.text("SELECT id FROM dates")))
    moves = sa.text("SELECT subject_id, details FROM jobs WHERE kind = 'mail_moved' ORDER BY id")
    op.bulk_insert(
        departures,
        [
            {"line_id": line_id, "date_id": details["from"], "date_was_cancelled": False}
            for line_id, details in bind.execute(moves.columns(details=sa.JSON()))
            if details.get("from") in dates
        ],
    )
