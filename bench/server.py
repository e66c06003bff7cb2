"""`python -m bench.server shop|floor PORT COUNTER`: either app, run as `serve` runs it."""

import mmap
import os
import sys

import sqlalchemy as sa

from app import create_app
from commands.serve import Server
from gateways import logs
from settings import Settings

ROOMY, RUSH_SEATS, RUSH_DATES = 100_000, 100, 10
SLOTS = 64
# The floor has no background tasks, and its threads are its only limit on requests at work.
_BARE = {"worker_class": "gthread", "threads": 16, "post_worker_init": lambda _worker: None}


def main(which: str, port: str, counter_file: str) -> None:
    with open(counter_file, "r+b") as file:
        # Not `struct.pack_into`, which clears a count before it writes, while the bench may read.
        counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def count(_connection: object, _cursor: object, statement: str, *_: object) -> None:
        if not statement.startswith("BEGIN"):  # the floor's driver sends its own unseen
            counts[os.getpid() % SLOTS] += 1

    logs.start()
    if which == "shop":
        Server(create_app(), f"127.0.0.1:{port}", 2, jobs=True).run()
    else:
        from bench import floor  # or its tables would count in the shop's memory

        capacities = [ROOMY, *[RUSH_SEATS] * RUSH_DATES]
        app = floor.create_app(Settings.from_environment().database, capacities)
        Server(app, f"127.0.0.1:{port}", 2, jobs=False, **_BARE).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
