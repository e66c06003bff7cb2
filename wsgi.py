"""The entry for `gunicorn wsgi:app` and `flask run`. `holdfirst serve` is the usual way to run."""

import atexit
from functools import cache

from flask import Flask, request_started

from app import create_app
from gateways import logs
from models import migrate
from models.database import disconnect
from services import worker
from services.upkeep import modes

logs.start()
app = create_app()
with app.app_context():
    migrate.upgrade()
    modes.enter()
disconnect(app)


@cache
def _start_jobs_once(app: Flask) -> None:
    """On the first request and not on import, because threads do not survive a server's fork."""
    atexit.register(worker.start(app).stop)


request_started.connect(_start_jobs_once, app)
