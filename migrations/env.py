"""Alembic's entry: for the shop as it starts, and for `alembic revision --autogenerate`."""

from typing import Literal

import sqlalchemy as sa
from alembic import context

from models import Order


def _plain_type(kind: str, column_type: object, _context: object) -> str | Literal[False]:
    """Migrations name SQLAlchemy's own types, so that they outlive changes to ours."""
    if kind == "type" and isinstance(column_type, sa.TypeDecorator):
        return f"sa.{column_type.impl_instance!r}"
    if kind == "type" and isinstance(column_type, sa.Enum):
        return f"sa.String(length={column_type.length})"
    return False


def _run(connection: sa.Connection) -> None:
    context.configure(
        connection, target_metadata=Order.metadata, render_as_batch=True, render_item=_plain_type
    )
    with context.begin_transaction():
        context.run_migrations()


if "connection" in context.config.attributes:
    _run(context.config.attributes["connection"])
else:
    # On the command line, work on a scratch database and never on a shop's.
    with sa.create_engine("sqlite:///build/schema.sqlite3").begin() as scratch:
        _run(scratch)
