"""How a command reaches the shop."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from flask import Flask

from models import migrate
from settings import Settings


def migrated_app(settings: Settings | None = None) -> Flask:
    # The launcher hands down the factory, since commands sit below the app and cannot import it.
    app: Flask = click.get_current_context().obj(settings)
    with app.app_context():
        migrate.upgrade()
    return app


@contextmanager
def in_shop() -> Iterator[None]:
    with migrated_app().app_context():
        yield
