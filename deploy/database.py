"""What install.sh asks of the shop's database.

It imports nothing of the shop, whose commands would migrate the database before they answered.
"""

import os
import sqlite3
import subprocess
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import click
import sqlalchemy as sa


@click.group()
def main() -> None:
    pass


@main.command()
def revision() -> None:
    """The last migration that was run, or 0000."""
    with _engine().connect() as connection:
        migrated = sa.inspect(connection).has_table("alembic_version")
    click.echo(_ask("SELECT version_num FROM alembic_version") if migrated else "0000")


@main.command()
def sales() -> None:
    """Changes whenever an order is placed or paid, and reads the same in every version."""
    click.echo(_ask("SELECT count(*) || '/' || count(paid_at) FROM orders"))


@main.command()
def others() -> None:
    """How many other connections the shop's role has to its PostgreSQL database."""
    count = """
        SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()
    """
    click.echo(0 if _engine().name == "sqlite" else _ask(count))


@main.command("put-back")
@click.argument("backup", type=click.Path(exists=True, path_type=Path))
def put_back(backup: Path) -> None:
    """Replace the database with the one in BACKUP, in one transaction."""
    engine = _engine()
    with tempfile.TemporaryDirectory(dir=backup.parent) as scratch, zipfile.ZipFile(backup) as zip_:
        if engine.name == "sqlite":
            _put_back_sqlite(engine, zip_.extract("shop.sqlite3", scratch))
        else:
            _put_back_postgresql(engine, zip_.extract("shop.pgdump", scratch))


def _put_back_sqlite(engine: sa.Engine, snapshot: str) -> None:
    with (
        closing(sqlite3.connect(snapshot)) as source,
        closing(sqlite3.connect(engine.url.database or "")) as target,
    ):
        source.backup(target)


def _put_back_postgresql(engine: sa.Engine, dump: str) -> None:
    script, schema = f"{dump}.sql", _ask("SELECT current_schema()")
    as_sql = ["--clean", "--if-exists", "--no-owner", f"--schema={schema}", f"--file={script}"]
    subprocess.run(["pg_restore", *as_sql, dump], check=True)
    # --clean knows only the dump's tables, and the migration may have added others.
    tables = _ask(
        "SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables "
        "WHERE schemaname = current_schema()"
    )
    url = engine.url
    public = url._replace(drivername="postgresql", password=None).render_as_string()
    atomically = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"]
    steps = [f"--command=DROP TABLE {tables} CASCADE", f"--file={script}"]
    subprocess.run(
        ["psql", f"--dbname={public}", *atomically, *steps],
        env=os.environ | ({"PGPASSWORD": url.password} if url.password else {}),
        stdout=subprocess.DEVNULL,
        check=True,
    )


def _ask(query: str) -> object:
    with _engine().connect() as connection:
        return connection.scalar(sa.text(query))


def _engine() -> sa.Engine:
    default = f"sqlite:///{os.environ['HOLDFIRST_DATA_DIR']}/shop.sqlite3"
    url = sa.make_url(os.environ.get("HOLDFIRST_DATABASE_URL", "").strip() or default)
    if url.drivername != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
    return sa.create_engine(url, poolclass=sa.NullPool)


if __name__ == "__main__":
    try:
        main()
    except sa.exc.DBAPIError as error:
        raise SystemExit(f"The database cannot be used: {error.orig}") from None
