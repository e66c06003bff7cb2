"""Give amounts of money 64 bits"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_MONEY = {
    "codes": ["amount"],
    "lines": ["list_amount", "amount", "refunded", "credited"],
    "nurture_steps": ["amount"],
    "orders": ["total"],
    "payments": ["amount", "tax"],
    "products": ["price"],
    "receipts": ["amount", "tax"],
    "refunds": ["amount", "unassigned"],
}


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":  # whose integers have 64 bits already
        return
    for table, columns in _MONEY.items():
        for column in columns:
            op.alter_column(table, column, type_=sa.BigInteger())
