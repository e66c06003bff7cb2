"""Pieces of the audit's queries."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from models import Order


@dataclass(frozen=True)
class Check:
    """The query gives the name of each order, date or the like that has the fault.

    Any further columns fill the `{}` places in `fault`.
    """

    noun: str
    fault: str
    query: sa.Select[*tuple[Any, ...]]


def orders_that(fault: str, *conditions: sa.ColumnElement[bool]) -> Check:
    return Check("order", fault, sa.select(Order.public_id).where(*conditions))


def count_of(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).where(*conditions).scalar_subquery()


def sum_of(column: Any, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    total = sa.select(sa.func.coalesce(sa.func.sum(column), 0)).where(*conditions)
    return total.correlate_except(column.class_).scalar_subquery()
