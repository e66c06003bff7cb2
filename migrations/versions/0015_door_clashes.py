"""Mark the arrivals that a phone with no signal should not have let in"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("arrivals", sa.Column("clash", sa.Text(), nullable=True))
    clashed = sa.text("clash IS NOT NULL")
    op.create_index("clashes", "arrivals", ["at"], sqlite_where=clashed, postgresql_where=clashed)
