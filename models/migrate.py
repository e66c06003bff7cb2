"""Bring the database up to date."""

import sqlite3
import tempfile
from pathlib import Path

import sqlalchemy as sa

from models.database import copy_sqlite, db
from models.write_guard import WRITING
from rules.errors import NotSetUp

_MIGRATIONS = Path(__file__).parent.parent / "migrations"
_ADVISORY_LOCK = 0x486F6C64  # any number will do, if every process uses the same one


def upgrade(engine: sa.Engine | None = None) -> None:
    """It runs in one locked transaction, so processes that start together migrate only once."""
    engine = engine or db.engine
    newest = max(path.name.split("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
    with engine.connect().execution_options(**{WRITING: True}) as connection:
        _begin(connection)
        if (found := revision(connection)) != newest:
            if found and found < newest and connection.dialect.name == "sqlite":
                _keep_a_copy(engine.url, found)
            _run_alembic(connection)
        connection.commit()
    # Neither the settings below nor an open connection may reach a forked worker.
    engine.dispose()


def revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _keep_a_copy(url: sa.URL, found: str) -> None:
    """Save a private copy beside the database. It appears whole or not at all."""
    copy = Path(f"{url.database}.at-{found}")
    try:
        with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
            draft = Path(scratch) / "draft"
            draft.touch(0o600)
            copy_sqlite(url, draft)
            draft.replace(copy)
    except (OSError, sqlite3.Error) as error:
        raise NotSetUp(
            f"The database was not upgraded, because its copy {copy} could not be saved: {error}"
        ) from None


def _run_alembic(connection: sa.Connection) -> None:
    # Imported only when needed, since it would add 11 MB to every worker.
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        raise NotSetUp(
            "This database was made by a later version of Holdfirst. Install that one."
        ) from None


def _begin(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        # Its answer is read, since SQLite cannot commit while a statement is unfinished.
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        # SQLite alters a table by copying and dropping it, which foreign keys would refuse.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("BEGIN")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
