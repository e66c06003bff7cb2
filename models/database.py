"""The connection and its transactions.

Connections run in autocommit, so a read never leaves a transaction open while we wait for Stripe.
Every write happens inside `transaction()`.
"""

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from flask import Flask, g, has_app_context
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import ConnectionPoolEntry

from models import write_guard
from models.base import Base
from models.write_guard import WRITING, GuardedSession

db = SQLAlchemy(
    metadata=Base.metadata, session_options={"expire_on_commit": False, "class_": GuardedSession}
)

# In a session's info: the rows that `models.inserts` has added in this transaction.
INSERTED = "inserted"

# One for each request at work and each background task of a process, so that none waits for one.
_CONNECTIONS = 36
_SQLITE_BUSY_SECONDS = 30
# The SQLite errors that mean an outage, and not a mistake in our statement.
_SQLITE_OUTAGES = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY")


def connect(app: Flask, url: str) -> None:
    app.config["SQLALCHEMY_DATABASE_URI"] = url
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = {
        "isolation_level": "AUTOCOMMIT",
        "pool_size": _CONNECTIONS,
        "pool_use_lifo": True,  # a few busy connections have their statements prepared
        "hide_parameters": True,  # they hold addresses and tokens, and errors reach the log
    }
    db.init_app(app)
    with app.app_context():
        write_guard.watch(db.engine)


def disconnect(app: Flask) -> None:
    """Before a fork: two processes must never share a connection."""
    with app.app_context():
        db.engine.dispose()


def close_idle_connections(app: Flask) -> None:
    """Each keeps about 1 MB on SQLite, or a process of the server on PostgreSQL."""
    with app.app_context():
        db.engine.pool.dispose()


def wait_at_most(seconds: int) -> None:
    """Limit the wait for each answer from the database, for the rest of this request or task."""
    g.database_patience = seconds


def patience() -> int | None:
    return g.get("database_patience") if has_app_context() else None


def outage_in(error: BaseException | None) -> str | None:
    """What is wrong, if the error means that the database is busy, full or out of reach."""
    if isinstance(error, sa.exc.TimeoutError):
        return "every connection is in use"
    if not isinstance(error, sa.exc.OperationalError):
        return None
    code = getattr(error.orig, "sqlite_errorname", None)
    if code and code.split("_")[1] not in _SQLITE_OUTAGES:
        return None
    return reason_for(error)


def reason_for(error: sa.exc.DBAPIError) -> str:
    """The database's own words, without the statement or its hints."""
    return str(error.orig).partition("\n")[0]


def on_sqlite() -> bool:
    return db.engine.dialect.name == "sqlite"


def in_transaction() -> bool:
    return WRITING in db.session.info


@contextmanager
def transaction(*, rereading: bool = True) -> Iterator[None]:
    """Commit the whole block, or none of it. Rows read earlier are read again on their next use.

    `rereading=False` saves those reads, for a block that decides only by conditional updates.
    """
    if in_transaction():
        raise RuntimeError("Transactions do not nest.")
    session = db.session()
    if rereading:
        session.expire_all()
    # SQLite has no row locks: IMMEDIATE makes writers queue before they read anything.
    begin = "BEGIN IMMEDIATE" if on_sqlite() else "BEGIN ISOLATION LEVEL READ COMMITTED"
    session.info[WRITING] = True
    inserted: list[Base] = []
    session.info[INSERTED] = inserted
    try:
        session.connection().execution_options(**{WRITING: True}).exec_driver_sql(begin)
        yield
        session.commit()
    except BaseException:
        session.rollback()
        for row in inserted:
            if row in session:
                session.expunge(row)  # SQLite gives its id to the next row
        raise
    finally:
        del session.info[WRITING], session.info[INSERTED]


def lock_name(name: str) -> None:
    """Lock a name until the transaction ends, for something that has no row to lock.

    SQLite needs no such lock, since it has one writer at a time.
    """
    if not on_sqlite():
        db.session.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def refresh_statistics() -> None:
    """Call this after writing many rows, or PostgreSQL goes on planning for a tiny table.

    SQLite is better off with no statistics. It never updates them, and an import's rows are so
    alike that it would take our indexes to be useless from then on.
    """
    if not on_sqlite():
        db.session.connection().exec_driver_sql("ANALYZE")


def copy_sqlite(url: sa.URL, copy: Path) -> None:
    """Make a consistent copy of the database, while others go on using it."""
    with (
        closing(sqlite3.connect(url.database or "")) as source,
        closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)


def upsert(model: Any) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take ON CONFLICT."""
    return sqlite.insert(model) if on_sqlite() else postgresql.insert(model)


def built_once(build: Callable[..., sa.Executable]) -> Callable[..., sa.Executable]:
    """Cache a statement that uses `upsert`, which is different for each kind of database.

    Building such a statement takes longer than running it.
    """
    cached = cache(lambda _on_sqlite, *arguments: build(*arguments))
    return lambda *arguments: cached(on_sqlite(), *arguments)


def read_rows(statement: sa.Executable, values: Mapping[str, Any]) -> Sequence[Any]:
    """For a request's only statement, which would take less time than making a session for it."""
    if db.session.registry.has():
        return db.session.connection().execute(statement, values).all()
    with db.engine.connect() as connection:
        return connection.execute(statement, values).all()


def rows_changed(statement: sa.Update | sa.Delete, values: Mapping[str, Any] | None = None) -> int:
    """Run the statement, and return how many rows it changed. Loaded rows are not updated."""
    session = db.session()
    session.flush()
    return session.connection().execute(statement, values).rowcount


def id_of(row: Base) -> int:
    """The row's id. Unlike `row.id`, this does not read an expired row again."""
    if sa.inspect(row).identity is None:
        db.session.flush()
    return int((sa.inspect(row).identity or ())[0])


@sa.event.listens_for(sa.Engine, "connect")
def _prepare_sqlite(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        # SQLite's own knows only ASCII, so a search for "émile" would miss "Émile".
        connection.create_function(
            "lower", 1, lambda text: text and text.lower(), deterministic=True
        )


@sa.event.listens_for(sa.Engine, "checkout")
def _set_sqlites_patience(connection: object, record: ConnectionPoolEntry, _proxy: object) -> None:
    seconds = patience() or _SQLITE_BUSY_SECONDS
    if isinstance(connection, sqlite3.Connection) and record.info.get("patience") != seconds:
        connection.execute(f"PRAGMA busy_timeout = {seconds * 1000}")
        record.info["patience"] = seconds


@sa.event.listens_for(sa.Engine, "checkout")
def _prepare_postgresql(connection: Any, *_: object) -> None:
    if hasattr(connection, "is_alive"):
        connection.patience = patience()
        if not connection.is_alive():
            raise sa.exc.InvalidatePoolError


@sa.event.listens_for(sa.Engine, "do_connect")
def _connect_to_postgresql(dialect: sa.Dialect, _record: object, _args: object, given: Any) -> Any:
    if dialect.name == "postgresql":
        from models.postgresql import Connection  # a shop on SQLite need not load the driver

        return Connection.open(given, patience())
    return None
