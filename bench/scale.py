"""How time and memory grow with the shop's history, and with a file's rows."""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import requests
import sqlalchemy as sa
from flask.testing import FlaskClient

from bench.stage import Stage, add_date
from gateways import clock
from gateways.sheet_reader import read_sheets
from models import Line, Order
from models.access import Role
from models.database import db, refresh_statistics, transaction
from models.states import UNPAID
from rules.actors import COMMAND_LINE
from rules.importing.booking_layout import BOOKINGS
from rules.importing.layout import Answers
from rules.importing.tables import find_table
from rules.verdict import Reason
from services import search, worker
from services.catalogue import dates
from services.imports import imports
from services.locks import lock
from services.orders import orders
from services.staff import sign_in, team
from tests.support.large_shop import bookings

_PAGES = (
    "/ /holds /holds?view=late /refusals /codes /dates /dates/wheel-march/roster /orders "
    "/orders?view=paid /funnel /activity /events"
).split()
_SEARCHES = {
    "Orders, a word in none, ms": "/staff/orders?q=nobody",
    "Orders, a word in one, ms": "/staff/orders?q=no9001buyer",
    "Orders, a word in all, ms": "/staff/orders?q=example.com",
    "Refusals, a word in all, ms": "/staff/refusals?q=example.com",
    "Activity, a word in none, ms": "/staff/activity?view=all&q=nobody",
    "Activity, a word in all, ms": "/staff/activity?view=all&q=placed",
}
_TABLES = (
    "orders lines seats grants attempts payments ledger ledger_lines receipts timeline".split()
)
_ORDERS_A_DAY = 100
_CHUNK = 5000
_REPEATS = 9


def measure(stage: Stage, sizes: tuple[int, int]) -> dict[str, list[float]]:
    """Each figure, at the smaller size and at the larger."""
    client, made = signed_in(stage), 0
    figures: dict[str, list[float]] = {}
    templates = template_rows(stage, client)
    for size in sizes:
        add_history(stage, templates, range(made, made := size), _at_a_steady_rate)
        timed: dict[str, Callable[[], object]] = {
            f"/staff{path}, ms": partial(get, client, f"/staff{path}".rstrip("/"))
            for path in _PAGES
        }
        timed |= {name: partial(get, client, path) for name, path in _SEARCHES.items()}
        timed["Checkout, ms"] = partial(_check_out, stage, client, "wheel-april")
        timed["Sweep, ms"] = partial(_sweep, stage)
        found = {name: milliseconds_for(action) for name, action in timed.items()}
        found |= _export(client)
        _withdraw_open_orders(stage)
        for name, value in found.items():
            figures.setdefault(name, []).append(value)
    # Last, or its bookings would be among the newest orders of the larger size.
    return figures | {
        "Import (5,000 and 50,000 rows), s": [_import(stage, size // 2) for size in sizes]
    }


def milliseconds_for(action: Callable[[], object]) -> float:
    return 1000 * statistics.median(seconds_for(action) for _ in range(_REPEATS))


def seconds_for(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def signed_in(stage: Stage) -> FlaskClient:
    client = stage.app.test_client()
    with stage.app.app_context(), client.session_transaction() as session:
        owner = team.add("owner@shop.example", Role.OWNER, COMMAND_LINE)
        session["_user_id"] = sign_in.start(owner).secret
    return client


def get(client: FlaskClient, path: str) -> None:
    if (status := client.get(path).status_code) != 200:
        raise RuntimeError(f"{path} answered {status}")


def _check_out(stage: Stage, client: FlaskClient, ref: str, **more: str) -> Any:
    body = {"items": [{"date": ref}], "email": "buyer@example.com", **more}
    return client.post(
        "/api/v1/checkouts", json=body, headers={"Authorization": f"Bearer {stage.key}"}
    ).json["checkout_url"]  # type: ignore[index]


def _withdraw_open_orders(stage: Stage) -> None:
    """So that the pages list as many holds at the next size as they did at this one."""
    with stage.app.app_context():
        while order := db.session.scalar(sa.select(Order).where(Order.state.in_(UNPAID))):
            with lock(order) as locked:
                orders.cancel(locked, Reason.WITHDRAWN, COMMAND_LINE)
    _sweep(stage)


def _sweep(stage: Stage) -> None:
    with stage.app.app_context():
        for task in worker.TASKS:
            task()


def template_rows(stage: Stage, client: FlaskClient) -> list[dict[sa.Table, dict[str, Any]]]:
    """The rows of a real sale and of a real refusal, one from each table."""
    for card in ("4000003560000008", "4242424242424242"):
        requests.post(
            _check_out(stage, client, "interview-march", country="IN"),
            {"number": card},
            allow_redirects=False,
            timeout=30,
        )
    with stage.app.app_context():
        refused, sold = db.session.scalars(sa.select(Order.id).order_by(Order.id.desc()).limit(2))
        return [dict(_rows_of(order_id)) for order_id in (sold, refused)]


def _rows_of(order_id: int) -> Iterator[tuple[sa.Table, dict[str, Any]]]:
    its_line = sa.select(Line.id).filter_by(order_id=order_id).scalar_subquery()
    owners = {"order_id": order_id, "line_id": its_line, "id": order_id}
    for name in _TABLES:
        table = Order.metadata.tables[name]
        column = next(each for each in owners if each in table.c)
        found = db.session.execute(table.select().where(table.c[column] == owners[column]))
        if row := found.mappings().first():
            yield table, dict(row)


def _at_a_steady_rate(number: int) -> datetime:
    return clock.now() - timedelta(days=number / _ORDERS_A_DAY)


def add_history(
    stage: Stage,
    templates: list[dict[sa.Table, dict[str, Any]]],
    numbers: range,
    time_of: Callable[[int], datetime],
) -> None:
    """Copies, one in ten a refusal, on one old date."""
    add_date(stage.app, "history", 100_000)
    with stage.app.app_context(), transaction():
        date_id = dates.get("history").id
        for start in range(numbers.start, numbers.stop, _CHUNK):
            for table in templates[0]:
                chunk = range(start, min(start + _CHUNK, numbers.stop))
                rows = ((templates[n % 10 == 0].get(table), n) for n in chunk)
                db.session.execute(
                    table.insert(), [_copy(row, n, date_id, time_of(n)) for row, n in rows if row]
                )
    with stage.app.app_context():
        refresh_statistics()
        while not search.catch_up():
            pass
        refresh_statistics()


def _copy(row: dict[str, Any], number: int, date_id: int, at: datetime) -> dict[str, Any]:
    # Negative ids, so that older orders have lower ones, as real orders do.
    row_id = -1 - number
    copy = row | {
        name: row_id
        for name in ("id", "order_id", "line_id", "attempt_id", "payment_id", "entry_id")
        if name in row
    }
    copy |= {
        name: at
        for name, value in row.items()
        if value and name in ("at", "created_at", "paid_at", "issued_at")
    }
    unique = (
        "public_id",
        "token",
        "code",
        "session_id",
        "intent_id",
        "email",
        "number",
        "stripe_id",
    )
    copy |= {name: f"no{number}{row[name]}" for name in unique if row.get(name)}
    return copy | {
        name: value
        for name, value in (("date_id", date_id), ("next_check_at", None), ("indexed_at", None))
        if name in row
    }


def _export(client: FlaskClient) -> dict[str, float]:
    def download() -> None:
        for _ in client.get("/staff/orders?format=csv&view=cancelled").response:
            pass

    seconds = seconds_for(download)
    tracemalloc.start()
    download()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return {"Export (a tenth of the orders), s": seconds, "Export's peak memory, MB": peak}


def _import(stage: Stage, rows: int) -> float:
    add_date(stage.app, ref := f"import-{rows}", rows)
    content = bookings(rows)
    with stage.app.app_context():
        return seconds_for(lambda: bring_in(ref, content))


def bring_in(ref: str, content: bytes) -> None:
    table = find_table(read_sheets(content), BOOKINGS)
    imports.carry_out(imports.plan(dates.get(ref), table, Answers()), COMMAND_LINE)
