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
        self, app: Flask, gaps: Mapping[Task, float], stopping: threading.Event, at_last: Task
    ) -> None:
        """`gaps` has the seconds between each task's runs. `at_last` runs after them all."""
        self._app, self._stopping, self._at_last = app, stopping, at_last
        self._quiet_until: dict[object, float] = {}
        self._threads = [
            threading.Thread(target=self._repeat, args=pair, daemon=True) for pair in gaps.items()
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Jobs under way are finished, and no more are taken."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        self._run(self._at_last, _SECONDS_WHEN_STOPPING)

    def _repeat(self, task: Task, gap: float) -> None:
        while not self._stopping.wait(gap):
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
