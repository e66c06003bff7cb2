"""The first release's shop, with its own sandbox, to measure a purchase against."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from bench.stage import ROOT, Served

COMMIT = "6650785"
_TREE = ROOT / "build" / f"release-{COMMIT}"
# Run on that commit's code. It serves until its input is closed.
_SERVE = """
import json, pathlib, sys
from bench.stage import Stage
folder, *databases = json.loads(sys.argv[1])
with Stage(pathlib.Path(folder), *databases) as stage:
    print(json.dumps([stage.shop.url, stage.shop.process.pid, str(stage.shop.counter)]), flush=True)
    stage.floor.process.terminate()
    sys.stdin.read()
"""


@contextmanager
def serve(folder: Path, shop_database: str | None, floor_database: str | None) -> Iterator[Served]:
    _fetch()
    folder.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", _SERVE, json.dumps([str(folder), shop_database, floor_database])],
        cwd=_TREE,
        env={**os.environ, "PYTHONPATH": str(_TREE / "libraries")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        url, pid, counter = json.loads(process.stdout.readline())
        yield Served(url, psutil.Process(pid), Path(counter))


def _fetch() -> None:
    """Its code from this clone's history, and those of its libraries that we do not share."""
    libraries = _TREE / "libraries"
    if (
        libraries.exists()
        and libraries.stat().st_mtime > (ROOT / "requirements.txt").stat().st_mtime
    ):
        return
    shutil.rmtree(_TREE, ignore_errors=True)
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(_TREE, filter="data")
    ours, its = (set((tree / "requirements.txt").read_text().split()) for tree in (ROOT, _TREE))
    install = ["install", "--quiet", "--target", str(libraries), *sorted(its - ours)]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
