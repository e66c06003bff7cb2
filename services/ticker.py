"""Runs each task again and again, on a thread of its own.

Its waits are counted on the monotonic clock, so setting the machine's time cannot stop them.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping

from flask import Flask

from gateways import logs
from models import database

log = logging.getLogger(__name__)

Task = Callable[[], None]

_SECONDS_FOR_THE_DATABASE, _SECONDS_WHEN_STOPPING = 30, 2
_SECONDS_BETWEEN_COMPLAINTS = 60


class Ticker:
    def __init__(
        self,
        app: Flask,
        gaps: Mapping[Task, float],
        stopping: threading.Event,
        *,
        to_the_end: Task,
        at_last: Task,
    ) -> None:
        """`gaps` has the seconds between each task's runs.

        `to_the_end` goes on until the other tasks have finished. `at_last` runs after them all.
        """
        self._app, self._at_last = app, at_last
        self._quiet_until: dict[object, float] = {}
        stopped = threading.Event()
        self._threads: dict[threading.Event, list[threading.Thread]] = {stopping: [], stopped: []}
        for task, gap in gaps.items():
            until = stopped if task == to_the_end else stopping
            thread = threading.Thread(target=self._repeat, args=(task, gap, until), daemon=True)
            self._threads[until].append(thread)
            thread.start()

    def stop(self) -> None:
        """Jobs under way are finished, and no more are taken."""
        for event, threads in self._threads.items():
            event.set()
            for thread in threads:
                thread.join()
        self._run(self._at_last, _SECONDS_WHEN_STOPPING)

    def _repeat(self, task: Task, gap: float, until: threading.Event) -> None:
        while not until.wait(gap):
            self._run(task, _SECONDS_FOR_THE_DATABASE)

    def _run(self, task: Task, patience: int) -> None:
        logs.order_id.set(None)
        try:
            with self._app.app_context():
                database.wait_at_most(patience)
                task()
        except Exception as error:
            self._complain(task, error)

    def _complain(self, task: Task, error: Exception) -> None:
        """Log a failure at most once a minute, or an outage would fill the disk."""
        outage, now = database.outage_in(error), time.monotonic()
        subject = "the database" if outage else task
        if now < self._quiet_until.get(subject, now):
            return
        self._quiet_until[subject] = now + _SECONDS_BETWEEN_COMPLAINTS
        if outage:
            log.error("The database cannot be used: %s", outage)
        else:
            log.error("The task %s failed", task.__name__, exc_info=error)
