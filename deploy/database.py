"""What install.sh asks of the shop's database.

It imports nothing of the shop, whose commands would migrate the database before they answered.
"""

import os
import sqlite3
import subprocess
import tempfile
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


@main.command()
@click.argument("snapshot", type=click.Path(path_type=Path))
@click.pass_context
def save(context: click.Context, snapshot: Path) -> None:
    """Copy the database to SNAPSHOT, and print `sales` as they were just before."""
    context.invoke(sales)
    snapshot.unlink(missing_ok=True)
    if (engine := _engine()).name == "sqlite":
        _copy_sqlite(str(engine.url.database), str(snapshot))
    else:
        _run_connected("pg_dump", "--format=custom", f"--file={snapshot}")


@main.command("put-back")
@click.argument("snapshot", type=click.Path(exists=True))
def put_back(snapshot: str) -> None:
    """Replace the database with SNAPSHOT, in one transaction."""
    if (engine := _engine()).name == "sqlite":
        _copy_sqlite(snapshot, str(engine.url.database))
        return
    with tempfile.NamedTemporaryFile(dir=Path(snapshot).parent) as script:
        ours = f"--schema={_ask('SELECT current_schema()')}"
        as_sql = ["--clean", "--if-exists", "--no-owner", f"--file={script.name}"]
        subprocess.run(["pg_restore", ours, *as_sql, snapshot], check=True)
        # --clean knows only the snapshot's tables, and the migration may have added others.
        tables = _ask(
            "SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables "
            "WHERE schemaname = current_schema()"
        )
        _run_connected(
            "psql",
            *("--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"),
            *(f"--command=DROP TABLE {tables} CASCADE", f"--file={script.name}"),
        )


def _copy_sqlite(source: str, target: str) -> None:
    with closing(sqlite3.connect(source)) as read, closing(sqlite3.connect(target)) as written:
        read.backup(written)


def _run_connected(program: str, *arguments: str) -> None:
    # The password goes in the environment, where other users cannot list it.
    url = _engine().url
    public = url._replace(drivername="postgresql", password=None).render_as_string()
    subprocess.run(
        [program, f"--dbname={public}", *arguments],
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
    except (OSError, sqlite3.Error, subprocess.CalledProcessError) as error:
        raise SystemExit(str(error)) from None
