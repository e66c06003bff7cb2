"""Break in between two of the shop's steps: to crash it there, or to let something else happen."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from unittest import mock

import sqlalchemy as sa
import stripe

from models.database import db


class Crash(BaseException):
    """Not an Exception, so that no handler of the shop's can tidy up after it."""


def crash():
    raise Crash


def meanwhile(action):
    """Another thread has its own session, as another worker would."""

    def run():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(action).result()

    return run


@contextmanager
def before_step(app, number, action):
    """A step is a transaction, or a call to Stripe.

    Yields a list that is filled if it got that far.
    """
    me, steps, happened = threading.current_thread(), iter(range(1000)), []
    send = stripe.RequestsClient.request

    def step():
        if threading.current_thread() is me and next(steps) == number:
            happened.append(action)
            action()

    def on_statement(_connection, _cursor, statement, *_):
        if statement.startswith("BEGIN"):
            step()

    def request(*arguments, **named):
        step()
        return send(*arguments, **named)

    with app.app_context():
        engine = db.engine
    sa.event.listen(engine, "before_cursor_execute", on_statement)
    try:
        with mock.patch.object(stripe.RequestsClient, "request", request), suppress(Crash):
            yield happened
    finally:
        sa.event.remove(engine, "before_cursor_execute", on_statement)
