"""Empty databases: a SQLite file, or a PostgreSQL server of the tests' own on a socket."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psycopg
import sqlalchemy as sa

from models import migrate
from settings import Settings

DATABASES = ["sqlite", "postgresql"]


def start_migrated(data_dir):
    """Gives a new SQLite shop its tables, which is far quicker than running every migration."""
    file = Path(sa.make_url(Settings(data_dir=data_dir).database).database)
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(_migrated_sqlite())


@cache
def _migrated_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "empty"
        migrate.upgrade(sa.create_engine(f"sqlite:///{file}", isolation_level="AUTOCOMMIT"))
        return file.read_bytes()


def _programs():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return next((path.parent for path in on_path + debian), None)


class Postgres:
    @staticmethod
    def is_installed():
        return _programs() is not None

    def __init__(self, *, durable=False):
        self._options = "-c listen_addresses= -c max_connections=300"
        self._options += "" if durable else " -c fsync=off -c synchronous_commit=off"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="holdfirst-pg-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run(
            "initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"
        )
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self.folder)

    def control(self, *action):
        options = f"-k {self.folder} {self._options}"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, *action)

    @contextmanager
    def frozen(self):
        """It keeps its connections, and answers on none."""
        main = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(main, signal.SIGSTOP)
        children = Path(f"/proc/{main}/task/{main}/children").read_text().split()
        try:
            for child in children:
                os.kill(int(child), signal.SIGSTOP)
            yield
        finally:
            for process in (*children, main):
                os.kill(int(process), signal.SIGCONT)

    def new_database(self):
        name = f"shop_{secrets.token_hex(4)}"
        with psycopg.connect(host=str(self.folder), user="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        command = [_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )
