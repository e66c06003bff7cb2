"""Index all that the figures above the lists of members and of gift cards add up."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.create_index(
        "memberships_for_figures",
        "memberships",
        ["ended_at", "product", "currency", "state", "live", "amount"],
    )
    is_money = sa.text("currency IS NOT NULL")
    op.create_index(
        "gift_cards_for_figures",
        "balances",
        ["currency", "state", "balance"],
        sqlite_where=is_money,
        postgresql_where=is_money,
    )
