"""PostgreSQL's own backup programs."""

import os
import subprocess
from pathlib import Path

import sqlalchemy as sa

from rules.errors import NotSetUp


def dump(url: sa.URL, file: Path, but_rows_of: str) -> None:
    _run(url, "pg_dump", "--format=custom", f"--file={file}", f"--exclude-table-data={but_rows_of}")


def can_read(file: Path) -> bool:
    """Unpacks every table's rows, which needs no server."""
    return _call("pg_restore", f"--file={os.devnull}", str(file)).returncode == 0


def restore(url: sa.URL, file: Path) -> None:
    _run(url, "pg_restore", "--no-owner", "--no-privileges", "--single-transaction", str(file))


def _run(url: sa.URL, program: str, *arguments: str) -> None:
    # The password goes in the environment, where other users cannot list it.
    public = url._replace(drivername="postgresql", password=None).render_as_string()
    secret = {"PGPASSWORD": url.password} if url.password else {}
    done = _call(program, f"--dbname={public}", *arguments, **secret)
    if done.returncode:
        raise NotSetUp(f"{program} failed: {done.stderr.strip()}")


def _call(program: str, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [program, *arguments], env=os.environ | variables, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise NotSetUp(
            f"Install PostgreSQL's client programs: {program} is not on the PATH."
        ) from None
