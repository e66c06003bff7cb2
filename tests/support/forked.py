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


def run(arguments, env, cwd):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_be_the_command, args=(arguments, env, cwd, outputs))
        process.start()
        process.join(120)
        process.kill()
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *(path.read_text() for path in outputs)
        )


def _be_the_command(arguments, env, cwd, outputs):
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        with path.open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = map(str, arguments)
    launcher.main()
