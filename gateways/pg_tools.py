"""PostgreSQL's own backup programs."""

import os
import subprocess
from pathlib import Path

import sqlalchemy as sa

from rules.errors import NotSetUp


def dump(url: sa.URL, file: Path) -> None:
    _run(url, "pg_dump", "--format=custom", f"--file={file}")


def restore(url: sa.URL, file: Path) -> None:
    _run(url, "pg_restore", "--no-owner", "--no-privileges", "--single-transaction", str(file))


def _run(url: sa.URL, program: str, *arguments: str) -> None:
    # The password goes in the environment, where other users cannot list it.
    public = url._replace(drivername="postgresql", password=None).render_as_string()
    secret = {"PGPASSWORD": url.password} if url.password else {}
    try:
        subprocess.run(
            [program, f"--dbname={public}", *arguments],
            env=os.environ | secret,
            check=True,
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        raise NotSetUp(
            f"Install PostgreSQL's client programs: {program} is not on the PATH."
        ) from None
    except subprocess.CalledProcessError as error:
        raise NotSetUp(f"{program} failed: {error.stderr.strip()}") from None
