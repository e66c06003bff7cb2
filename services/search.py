"""Find orders, customers and timeline entries by their words, however large the shop is.

A sale writes nothing to the index. The worker indexes it afterwards, and a search first indexes
whatever the worker has not reached.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from gateways import clock
from models import (
    CUSTOMER_WORDS,
    ORDER_WORDS,
    TIMELINE_WORDS,
    Attempt,
    Customer,
    Grant,
    Line,
    Membership,
    Order,
    Payment,
    Receipt,
    Refund,
    Shop,
    TimelineEntry,
)
from models.database import db, on_sqlite, rows_changed, transaction
from models.timeline import TimelineKind
from rules.passes import bare
from rules.search import endings_of, terms_of, words_of
from services.locks import LockedOrder

_BATCH = 50  # the words of 200 orders would add 4 MB to a worker
_BATCHES_FOR_A_SEARCH, _BATCHES_FOR_THE_WORKER = 40, 8
_CHANGES_OFTEN_FOR = timedelta(minutes=1)
# A term with fewer rows is looked up. For a commoner one, the newest rows soon fill a page.
_RARE = 500
_LAST_CHARACTER = "\U0010ffff"
_GIFT_FOR = " "  # begins the word for a gift's address. No search has it in a term.
_ENTRY_HAS_NO_WORDS = ~sa.exists().where(TIMELINE_WORDS.c.row_id == TimelineEntry.id)


def of_orders(search: str, order_id: Any = Order.id) -> sa.ColumnElement[bool]:
    return _matching(search, ORDER_WORDS, order_id)


def of_memberships(search: str) -> sa.ColumnElement[bool]:
    """Those with an order that matches."""
    theirs = sa.select(Order.membership_id).where(of_orders(search))
    if any(_if_rare(_rows_with(term, ORDER_WORDS)) is not None for term in terms_of(search)):
        return Membership.id.in_(theirs)
    its_own = theirs.where(Order.membership_id == Membership.id).limit(1)
    return its_own.scalar_subquery().is_not(None)


def of_customers(search: str) -> sa.ColumnElement[bool]:
    return _matching(search, CUSTOMER_WORDS, Customer.id)


def orders_that_may_give_to(emails: Collection[str]) -> sa.CompoundSelect[Any]:
    """The ids of every order with a gift for one of these addresses, and of some others.

    Those that are waiting to be indexed are among them, so it needs no `catch_up`.
    """
    words = [_GIFT_FOR + email for email in emails]
    return sa.union_all(
        sa.select(ORDER_WORDS.c.row_id).where(ORDER_WORDS.c.word.in_(words)),
        sa.select(Order.id).where(Order.indexed_at.is_(None)),
    )


def of_timeline(search: str) -> sa.ColumnElement[bool]:
    return _matching(search, TIMELINE_WORDS, TimelineEntry.id)


def catch_up() -> bool:
    """Before a search. False if some rows are still left, as just after a large import."""
    of_the_shop = TimelineEntry.order_id.is_(None)
    if db.session.scalar(
        sa.select(TimelineEntry.id).where(of_the_shop, _ENTRY_HAS_NO_WORDS).limit(1)
    ):
        with transaction(rereading=False):
            _index_timeline(of_the_shop)
    finished = [_index(model, sa.true(), _BATCHES_FOR_A_SEARCH) for model in _INDEXERS]
    return all(finished)


def keep_up() -> None:
    for model in _INDEXERS:
        is_quiet = model.created_at < clock.now() - _CHANGES_OFTEN_FOR
        _index(model, is_quiet, _BATCHES_FOR_THE_WORKER)


def forget(order: LockedOrder) -> None:
    """Delete an erased order's words at once. What is left of the order is indexed again later."""
    rows_changed(sa.delete(ORDER_WORDS).where(ORDER_WORDS.c.row_id == order.id))


def _matching(search: str, table: sa.Table, row_id: Any) -> sa.ColumnElement[bool]:
    """It chooses the plan itself, since neither database knows how common a prefix is."""
    conditions: list[sa.ColumnElement[bool]] = []
    for term in terms_of(search):
        rows = _rows_with(term, table)
        if (ids := _if_rare(rows)) is not None:
            conditions.append(row_id.in_(ids))
        else:
            its_own = rows.where(table.c.row_id == row_id).limit(1).correlate_except(table)
            conditions.append(its_own.scalar_subquery().is_not(None))
    return sa.and_(sa.true(), *conditions)


def _rows_with(term: str, table: sa.Table) -> sa.Select[int]:
    begins_with_it = table.c.word >= term, table.c.word < term + _LAST_CHARACTER
    return sa.select(table.c.row_id).where(*begins_with_it)


def _if_rare(rows: sa.Select[int]) -> Sequence[int] | None:
    ids = db.session.scalars(rows.limit(_RARE)).all()
    return ids if len(ids) < _RARE else None


def _index(model: type[Order | Customer], which: sa.ColumnElement[bool], batches: int) -> bool:
    waiting = sa.select(model.id).where(model.indexed_at.is_(None), which).order_by(model.id.desc())
    for _ in range(batches):
        if not db.session.scalars(waiting.limit(1)).all():
            return True
        with transaction(rereading=False):
            # Locked, so that a row which changes meanwhile is marked again afterwards.
            free = waiting.limit(_BATCH).with_for_update(skip_locked=True, key_share=True)
            if not (ids := db.session.scalars(free).all()):
                return True
            _INDEXERS[model](ids)
            rows_changed(sa.update(model).where(model.id.in_(ids)).values(indexed_at=clock.now()))
    return not db.session.scalars(waiting.limit(1)).all()


def _index_orders(ids: Sequence[int]) -> None:
    rows_changed(sa.delete(ORDER_WORDS).where(ORDER_WORDS.c.row_id.in_(ids)))
    _add(ORDER_WORDS, _words_of_orders(ids))
    _index_timeline(TimelineEntry.order_id.in_(ids))


def _index_customers(ids: Sequence[int]) -> None:
    rows_changed(sa.delete(CUSTOMER_WORDS).where(CUSTOMER_WORDS.c.row_id.in_(ids)))
    texts = db.session.execute(
        sa.select(Customer.id, Customer.search_text).where(Customer.id.in_(ids))
    )
    _add(CUSTOMER_WORDS, {row_id: endings_of(*text.split()) for row_id, text in texts})


_INDEXERS: dict[type[Order | Customer], Callable[[Sequence[int]], None]] = {
    Order: _index_orders,
    Customer: _index_customers,
}


def _words_of_orders(ids: Sequence[int]) -> dict[int, set[str]]:
    """People remember any part of a name or an address, and read a code from its beginning."""
    words: dict[int, set[str]] = defaultdict(set)
    for split, order_id, query in (
        (endings_of, Order.id, sa.select(Order.public_id, Order.name, Order.email)),
        (endings_of, Order.id, sa.select(Order.reference, Order.imported_as, Order.code)),
        (endings_of, Order.id, sa.select(Order.billing["company"].as_string())),
        (endings_of, Order.id, sa.select(Membership.public_id).join_from(Order, Order.membership)),
        (endings_of, Line.order_id, sa.select(Line.attendee)),
        (words_of, Line.order_id, sa.select(Grant.code, Grant.barcode).join(Line)),
        (words_of, Receipt.order_id, sa.select(Receipt.number)),
        (words_of, Attempt.order_id, sa.select(Attempt.session_id, Attempt.intent_id)),
        (words_of, Payment.order_id, sa.select(Refund.stripe_id).join(Payment)),
    ):
        for *texts, found in db.session.execute(
            query.add_columns(order_id).where(order_id.in_(ids))
        ):
            words[found] |= split(*texts)
    gifts = sa.select(Line.order_id, Line.answers["email"].as_string())
    for found, email in db.session.execute(gifts.where(Line.order_id.in_(ids))):
        if email:
            words[found].add(_GIFT_FOR + email)
    return words


def _index_timeline(condition: sa.ColumnElement[bool]) -> None:
    entry, zone = TimelineEntry, ZoneInfo(db.session.scalar(sa.select(Shop.timezone)) or "UTC")
    query = sa.select(entry.id, entry.at, entry.what, entry.who, entry.detail, Order.public_id)
    query = query.outerjoin(entry.order).where(condition, _ENTRY_HAS_NO_WORDS)
    words = {}
    for entry_id, at, what, who, detail, number in db.session.execute(query):
        kind, day = None if what is TimelineKind.STAFF_ACTION else what, at.astimezone(zone)
        words[entry_id] = words_of(f"{day.day} {day:%b}", kind, who, detail, bare(number or ""))
    _add(TIMELINE_WORDS, words)


def _add(table: sa.Table, words: Mapping[int, set[str]]) -> None:
    """The words go as one JSON value, since sending tens of rows for each order would be slow."""
    pairs = json.dumps([(row_id, word) for row_id in sorted(words) for word in words[row_id]])
    if on_sqlite():
        each = "json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:pairs)"
    else:
        each = "(value ->> 0)::int, value ->> 1 FROM json_array_elements(CAST(:pairs AS json))"
    adding = (
        f"INSERT INTO {table.name} (row_id, word) SELECT {each} WHERE true ON CONFLICT DO NOTHING"
    )
    db.session.execute(sa.text(adding), {"pairs": pairs})
