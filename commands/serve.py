import logging
import os
import resource
import signal
import sys
from collections.abc import Mapping
from typing import Any

import click
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from commands import http_worker, memory
from commands.shop import migrated_app
from models.database import disconnect
from services import worker as background
from services.context import accounts
from services.set_up import first_owner
from services.ticker import Ticker
from services.upkeep import modes
from settings import Settings

# Longer than a proxy keeps an idle connection (Caddy: two minutes). If we closed it first, a
# form that the proxy was sending at that moment would get a 502.
_KEEP_ALIVE_SECONDS = 150
_OPEN_FILES = 4096  # the usual 1,024 is too few for gunicorn's 1,000 connections

log = logging.getLogger(__name__)


class _GunicornLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's errors through our formatter, which hides the private URLs in them."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers, self.error_log.propagate = [], True


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, bind: str, workers: int, *, jobs: bool, **more: Any) -> None:
        self._app, self._jobs = app, jobs
        self._ticker: Ticker | None = None
        self._options: Mapping[str, Any] = {
            "bind": bind,
            "workers": workers,
            "worker_class": http_worker.Worker,
            "threads": http_worker.THREADS,
            "keepalive": _KEEP_ALIVE_SECONDS,
            "control_socket_disable": True,
            "logger_class": _GunicornLog,
            "proc_name": "holdfirst",
            "post_worker_init": self._start_jobs,
            "worker_exit": self._stop_jobs,
            **more,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        memory.prepare_for_workers()
        files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(files, min(_OPEN_FILES, most)), most))
        return self._app

    def _start_jobs(self, _worker: object) -> None:
        self._ticker = background.start(self._app, jobs_too=self._jobs)

    def _stop_jobs(self, _server: object, _worker: object) -> None:
        if self._ticker:
            self._ticker.stop()


def _started_app() -> Flask:
    settings = Settings.from_environment()
    settings.require_address()
    app = migrated_app(settings)
    with app.app_context():
        if not accounts().has_stripe:
            log.warning("Stripe is not set up, so the shop takes no payments until it is.")
        if not accounts().smtp_url:
            log.warning("No mail server is set up, so mail will wait until one is.")
        modes.enter()
    return app


def _prints_to_journal() -> bool:
    """Others can read systemd's journal, and whoever has the set-up link can take the shop."""
    output = os.fstat(sys.stdout.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{output.st_dev}:{output.st_ino}"


@click.command()
@click.option(
    "--bind",
    default="127.0.0.1:8000",
    show_default=True,
    metavar="HOST:PORT",
    help="Where to listen.",
)
@click.option(
    "--workers",
    default=2,
    show_default=True,
    type=click.IntRange(min=1),
    help="How many processes answer requests.",
)
@click.option("--no-jobs", is_flag=True, help="Leave the background jobs to `holdfirst worker`.")
def serve(bind: str, workers: int, no_jobs: bool) -> None:
    """Run the shop and its background jobs."""
    app = _started_app()
    with app.app_context():
        if link := first_owner.link():
            how = "Run `holdfirst setup-link`." if _prints_to_journal() else f"Set it up at {link}"
            click.echo(f"This shop has no owner yet. {how}")
    disconnect(app)
    Server(app, bind, workers, jobs=not no_jobs).run()


@click.command()
def worker() -> None:
    """Run only the background jobs."""
    app = _started_app()
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    ticker = background.start(app)
    signal.sigwait(stop_signals)
    ticker.stop()
