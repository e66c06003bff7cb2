"""How long a month takes to open and to download, and the memory that the download needs."""

import statistics
import time
import tracemalloc
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa
from flask.testing import FlaskClient

from bench import history, scale
from bench.stage import Stage
from models import Order
from models.database import db
from rules.catalogue_entries import entry_of_shop
from services import worker
from services.books import fetching, months
from services.books.months import Month
from services.books.summary import Report
from services.catalogue import catalogue

_OLDER_ORDERS = 40_000
_OPENINGS = 9


def measure(stage: Stage, sizes: tuple[int, int]) -> dict[str, list[float]]:
    """Each figure, for a month with the smaller number of sales and for one with the larger."""
    with stage.app.app_context():
        catalogue.apply({"shop": entry_of_shop(catalogue.current()) | {"tax_rate": 20}})
        smaller = months.before(months.current())
        larger = months.before(smaller)
    client = scale.signed_in(stage)
    seat = {"date": "interview-march"}
    sale = history.real_order(stage, seat) | _its_balance_transaction(stage, larger)
    templates = [history.real_order(stage, seat, history.US_CARD), *[sale] * 9]
    made = 0
    for month, sales in zip((smaller, larger), sizes, strict=True):
        numbers = range(made, made := made + sales * 10 // 9 + 1)
        history.add_copies(stage, templates, numbers, partial(_within, month, numbers))
    older = range(made, made + _OLDER_ORDERS)
    history.add_copies(stage, templates, older, lambda n: larger.start - timedelta(minutes=10 * n))
    found = [_figures(stage, client, month) for month in (smaller, larger)]
    return {name: [each[name] for each in found] for name in found[0]}


def _its_balance_transaction(stage: Stage, back_to: Month) -> dict[sa.Table, dict[str, object]]:
    with stage.app.app_context():
        fetching.begin(back_to)
        while fetching.progress().is_under_way:
            worker.run_fetches()
            time.sleep(0.1)
        table = Order.metadata.tables["stripe_transactions"]
        return {table: dict(db.session.execute(table.select()).mappings().one())}


def _within(month: Month, numbers: range, number: int) -> datetime:
    return month.end - (month.end - month.start) * (number - numbers.start + 1) / len(numbers)


def _figures(stage: Stage, client: FlaskClient, month: Month) -> dict[str, float]:
    with stage.app.app_context():
        if not Report.of(month).comparison.agrees:
            raise RuntimeError(f"{month.title} does not agree with Stripe")
    url, sizes = f"/staff/books/{month.name}", list[int]()

    def download() -> None:
        sizes.append(sum(map(len, client.get(f"{url}/download").iter_encoded())))

    opening = statistics.median(
        1000 * scale.seconds_for(partial(scale.get, client, url)) for _ in range(_OPENINGS)
    )
    seconds = scale.seconds_for(download)
    tracemalloc.start()
    download()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "Opening the month, ms": opening,
        "Its download, s": seconds,
        "Its download, MB": sizes[0] / 2**20,
        "The download's peak memory, MB": peak / 2**20,
    }
