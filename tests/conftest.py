import gc
import os
import shutil
from functools import partial
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from werkzeug.security import generate_password_hash

from sandbox.server import Sandbox
from tests.support.buckets import NewBucket, S3Server
from tests.support.databases import DATABASES, Postgres
from tests.support.mailbox import Mailbox
from tests.support.world import Rig, World

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # the usual 700 spends much of a run in the collector

NOTHING_SKIPPED = bool(os.environ.get("CI"))


def pytest_itemcollected(item):
    """Leaves to `make test-postgresql` each test that has that server as a fixture or parameter."""
    if "postgres" in item.fixturenames or "postgresql" in item.name:
        item.add_marker("postgresql")


def lacking(what):
    if NOTHING_SKIPPED:
        pytest.fail(f"{what} is not installed, and CI skips nothing")
    pytest.skip(f"this suite needs {what}, which is not installed")


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.is_installed():
        lacking("PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not S3Server.is_installed():
        lacking("OpenStack Swift (Debian's python3-swift)")
    with S3Server(tmp_path_factory.mktemp("swift")) as server:
        yield server


@pytest.fixture
def bucket(s3_server):
    return NewBucket(s3_server)


@pytest.fixture(scope="session")
def chromium():
    """The shell is the same engine without the window, and needs far less CPU."""
    names = "chromium-headless-shell", "chromium", "chromium-browser"
    return next(filter(None, map(shutil.which, names)), None) or lacking("Chromium")


@pytest.fixture(scope="session", params=DATABASES)
def new_database(request):
    """Gives the URL of an empty database, or None for SQLite in the data folder."""
    if request.param == "sqlite":
        return lambda: None
    return request.getfixturevalue("postgres").new_database


@pytest.fixture(scope="session")
def sandbox():
    server = Sandbox()
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def mailbox():
    with Mailbox() as server:
        yield server


@pytest.fixture(scope="session")
def rig(tmp_path_factory, new_database, sandbox, mailbox):
    with Rig(tmp_path_factory.mktemp("shop"), new_database(), sandbox, mailbox) as made:
        gc.freeze()  # as a server does; it makes the suite a good deal quicker
        yield made


@pytest.fixture(scope="session", autouse=True)
def quick_password_hashes():
    """The real hash is slow on purpose. Tests in other processes still use it."""
    quick = partial(generate_password_hash, method="pbkdf2:sha256:1")
    with mock.patch("services.staff.team.generate_password_hash", quick):
        yield


@pytest.fixture
def world(rig):
    """A shop with the sample catalogue. Every test on it ends with the audit."""
    with World(rig) as fresh:
        yield fresh
        if fresh.audited:
            assert fresh.audit() == []
