"""Bring the database up to date."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError

from models.database import db
from rules.errors import NotSetUp

_MIGRATIONS = Path(__file__).parent.parent / "migrations"
_ADVISORY_LOCK = 0x486F6C64  # any number will do, if every process uses the same one


def upgrade(engine: sa.Engine | None = None) -> None:
    """All in one locked transaction, so processes that start together migrate once."""
    engine = engine or db.engine
    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with engine.connect() as connection:
        _begin(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise NotSetUp(
                "This database was made by a later version of Holdfirst. Install that one."
            ) from None
        connection.commit()
    # Neither the settings below nor an open connection may reach a forked worker.
    engine.dispose()


def revision() -> str | None:
    return MigrationContext.configure(db.session.connection()).get_current_revision()


def _begin(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # SQLite alters a table by copying and dropping it, which foreign keys would refuse.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("BEGIN")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
