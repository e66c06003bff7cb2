"""Run a `holdfirst` command in a process of its own, without paying for its imports each time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import launcher

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["app", "commands", "alembic.command", "psycopg", __name__])


class Command:
    """Like a `subprocess.Popen` with `start_new_session`. Its output is added to the two files."""

    def __init__(self, arguments, env, cwd, stdout, stderr):
        self._process = _forks.Process(target=_become, args=(arguments, env, cwd, stdout, stderr))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, seconds=None):
        self._process.join(seconds)
        return self._process.exitcode


def run(arguments, env, cwd):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        command = Command(arguments, env, cwd, *outputs)
        status = command.wait(120)
        command.kill()
        return subprocess.CompletedProcess(arguments, status, *map(Path.read_text, outputs))


def _become(arguments, env, cwd, *outputs):
    os.setsid()
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        with path.open("a") as file:
            os.dup2(file.fileno(), stream.fileno())
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = map(str, arguments)
    launcher.main()
