"""A long history for a shop, made by copying the rows of a few real orders."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import requests
import sqlalchemy as sa

from bench.stage import Stage, add_date
from models import Order
from models.database import db, refresh_statistics, transaction
from services import search

# The rows of one order, at most one from each table.
Template = dict[sa.Table, dict[str, Any]]

INDIAN_CARD, US_CARD = "4000003560000008", "4242424242424242"
_COPIED = (
    "orders lines seats grants attempts payments ledger ledger_lines receipts timeline customers "
    "memberships membership_changes balances balance_entries reservations codes"
).split()
_UNIQUE = "public_id token code session_id intent_id email number stripe_id search_text".split()
_TIMES = "at created_at paid_at issued_at joined_at reserved_at changed_at".split()
# So that the worker has nothing to do for a copy, apart from indexing its words.
_CLEARED = "next_check_at next_step_at indexed_at".split()
_CHUNK = 5000
_ORDERS_A_DATE = 100


def call_api(stage: Stage, path: str, body: dict[str, Any]) -> Any:
    headers = {"Authorization": f"Bearer {stage.key}"}
    answer = requests.post(
        f"{stage.shop.url}/api/v1/{path}", json=body, headers=headers, timeout=30
    )
    answer.raise_for_status()
    return answer.json()


def real_order(
    stage: Stage, item: dict[str, str], card: str = INDIAN_CARD, **more: str
) -> Template:
    """Checks out from India and pays, so another country's card is refused."""
    body = {"items": [item], "email": "buyer@example.com", "country": "IN", **more}
    order = call_api(stage, "checkouts", body)
    requests.post(order["checkout_url"], {"number": card}, allow_redirects=False, timeout=30)
    with stage.app.app_context():
        return rows_of(order["id"])


def rows_of(public_id: str) -> Template:
    """The order, and what is joined to it through the tables that are copied."""
    tables = [Order.metadata.tables[name] for name in _COPIED]
    joins = [(key.parent, key.column) for table in tables for key in table.foreign_keys]
    found: Template = {}
    to_read: list[tuple[sa.Column[Any], object]] = [(tables[0].c.public_id, public_id)]
    for column, value in to_read:
        table = column.table
        if table in found or table not in tables or value is None:
            continue
        if row := db.session.execute(table.select().where(column == value)).mappings().first():
            found[table] = dict(row)
            to_read += [(one, row[other.name]) for one, other in joins if other.table is table]
            to_read += [(other, row[one.name]) for one, other in joins if one.table is table]
    return found


def add_copies(
    stage: Stage, templates: Sequence[Template], numbers: range, time_of: Callable[[int], datetime]
) -> None:
    """The templates take turns. The seats of each hundred orders share an old date."""
    add_date(stage.app, "history", _ORDERS_A_DATE)
    with stage.app.app_context(), transaction():
        date_ids = _add_old_dates(numbers, time_of)
        for start in range(numbers.start, numbers.stop, _CHUNK):
            chunk = range(start, min(start + _CHUNK, numbers.stop))
            turns = [(n, templates[n % len(templates)]) for n in chunk]
            for table in Order.metadata.sorted_tables:
                if rows := [
                    _copy(it, table, n, date_ids[n], time_of(n)) for n, it in turns if table in it
                ]:
                    db.session.execute(table.insert(), rows)
    with stage.app.app_context():
        refresh_statistics()
        while not search.catch_up():
            pass
        refresh_statistics()


def _add_old_dates(numbers: range, time_of: Callable[[int], datetime]) -> dict[int, int]:
    """Returns the id of the date for each order's number."""
    table, firsts = Order.metadata.tables["dates"], numbers[::_ORDERS_A_DATE]
    model = db.session.execute(table.select().filter_by(ref="history")).mappings().one()
    rows = [{**model, "id": -1 - n, "ref": f"history-{n}", "starts_at": time_of(n)} for n in firsts]
    db.session.execute(table.insert(), rows)
    return {n: -1 - firsts[place // _ORDERS_A_DATE] for place, n in enumerate(numbers)}


def _copy(
    template: Template, table: sa.Table, number: int, date_id: int, at: datetime
) -> dict[str, Any]:
    row = template[table]
    links = [key.parent.name for key in table.foreign_keys if key.column.table in template]
    changes: dict[str, Any] = {
        # Negative ids, so that older orders have lower ones, as real orders do.
        **dict.fromkeys(["id", *links], -1 - number),
        **dict.fromkeys(_TIMES, at),
        **dict.fromkeys(_CLEARED),
        **{name: f"no{number}{row.get(name)}" for name in _UNIQUE},
        "date_id": date_id,
    }
    return {name: value and changes.get(name, value) for name, value in row.items()}
