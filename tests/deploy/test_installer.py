"""The installer's checks, each called alone, since a whole run would install on this machine.

`make install-trial` has the whole runs.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import tempfile

import psutil
import pytest

from tests.conftest import lacking
from tests.support.world import ROOT

DEPLOY = ROOT / "deploy"


@pytest.fixture
def run(tmp_path):
    def run(commands, *arguments):
        script = f"source {DEPLOY}/install.sh; SETTINGS=settings; SITE=site; {commands}"
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        command = ["bash", "-c", script, "bash", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def refused(done, words):
    return done.returncode == 1 and words in done.stderr


@pytest.mark.parametrize("typed", ["shop.example", "HTTPS://Shop.Example/", "http://shop.example."])
def test_a_domain_is_read_as_it_was_meant(run, typed):
    assert run('read_arguments "$@"; echo $domain', typed).stdout == "shop.example\n"


@pytest.mark.parametrize(
    "typed",
    [
        *("", "shop", "shop.example/store", "shop.example:8443", "192.0.2.1", "*.shop.example"),
        *("töpfer.example", "a..example", "a.example b.example", "a.example\nb.example"),
        *("$(touch made).example", "a.example;touch made", "a.example {", "a&b.example"),
    ],
)
def test_anything_else_is_refused(run, tmp_path, typed):
    assert refused(run('read_arguments "$@"', typed), "is not a domain")
    assert not list(tmp_path.iterdir())


def test_a_wrong_option_or_a_second_domain_gets_the_usage(run):
    assert refused(run("read_arguments --force"), "Usage:")
    assert refused(run("read_arguments a.example b.example"), "Usage:")


def test_only_root_may_install_or_run_a_command():
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as clone:  # that user may not be able to read ours
        os.chmod(clone, 0o755)
        copy = shutil.copytree(DEPLOY, f"{clone}/deploy")
        for command in [f"{copy}/install.sh", "localhost"], [f"{copy}/holdfirst", "doctor"]:
            done = subprocess.run(command, user=user, cwd="/", capture_output=True, text=True)
            assert refused(done, "Run it as root")


@pytest.mark.parametrize(("version", "status"), [("3.10.12", 1), ("3.9.2", 1), ("3.11.2", 0)])
def test_python_must_be_new_enough(run, tmp_path, version, status):
    shutil.which("dpkg") or lacking("dpkg")
    (tmp_path / "python3").write_text(f"#!/bin/sh\necho Python {version}\n")
    (tmp_path / "python3").chmod(0o755)
    done = run("require_python")
    assert (done.returncode, "Ubuntu 24.04" in done.stderr) == (status, bool(status))


def test_a_second_run_is_refused(run, tmp_path):
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert refused(run("LOCK=lock; take_lock"), "already running")
    assert run("LOCK=lock; take_lock").returncode == 0


def test_a_port_that_another_server_has_is_refused(run):
    shutil.which("ss") or lacking("iproute2")
    with socket.create_server(("127.0.0.1", 0)) as server:
        check = f"require_free_port {server.getsockname()[1]} caddy 'Stop it.'"
        assert refused(run(check), f"is taken by {psutil.Process().name()[:7]}")
    assert run(check).returncode == 0


@pytest.mark.parametrize(
    ("lookup", "said"),
    [
        ("return 2", "has no DNS record"),
        ("echo 192.0.2.9 STREAM", "points to 192.0.2.9"),
        ("echo 192.0.2.1 STREAM", ""),
    ],
)
def test_a_domain_that_points_elsewhere_gets_a_note(run, lookup, said):
    machine = f"getent() {{ {lookup}; }}; hostname() {{ echo '10.0.0.1 192.0.2.1 '; }}"
    done = run(f"{machine}; domain=shop.example; check_dns")
    assert (done.returncode, said in done.stderr, bool(done.stderr)) == (0, True, bool(said))


def test_the_domain_is_needed_once_and_never_changed_by_accident(run, tmp_path):
    choose = 'read_arguments "$@"; choose_address; echo $address'
    assert refused(run(choose), "Give the shop's domain")
    (tmp_path / "settings").write_text('HOLDFIRST_PUBLIC_URL="https://shop.example/"\r\n')
    assert run(choose).stdout == run(choose, "shop.example").stdout == "https://shop.example\n"
    assert refused(run(choose, "other.example"), "This shop is at https://shop.example")


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    program = shutil.which("systemd-analyze") or lacking("systemd")
    unit = tmp_path / "holdfirst.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("/opt/holdfirst/current/bin/holdfirst", sys.executable))
    verified = subprocess.run([program, "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, unit.name in verified.stderr) == (0, False), verified.stderr
    # Its exposure, where 100 is a service that runs as root with no limits.
    exposure = [program, "security", "--offline=true", "--threshold=20", unit]
    assert subprocess.run(exposure, capture_output=True).returncode == 0
