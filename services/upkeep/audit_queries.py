"""Pieces of the audit's queries."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from models import Order
from models.database import db

Findings = Iterator[tuple[str, str]]


def orders_that(detail: str, *conditions: sa.ColumnElement[bool]) -> Findings:
    for public_id in db.session.scalars(sa.select(Order.public_id).where(*conditions)):
        yield f"order {public_id}", detail


def count_of(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).where(*conditions).scalar_subquery()


def sum_of(column: Any, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    total = sa.select(sa.func.coalesce(sa.func.sum(column), 0)).where(*conditions)
    return total.correlate_except(column.class_).scalar_subquery()
