"""Insert rows at once, without the session's flush.

`session.add` leaves a row to the next flush, which first works through every relationship of every
table that it touches. For an order that costs more than the statements do, so the rows of a sale
are written here. Afterwards they behave like rows that were read.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import MANYTOONE, RelationshipProperty, make_transient_to_detached
from sqlalchemy.orm.attributes import set_committed_value

from models.base import Base
from models.database import INSERTED, db, id_of, on_sqlite

Row = TypeVar("Row", bound=Base)


def insert(model: type[Row], **values: Any) -> Row:
    """Takes columns and parent rows, as the model's constructor does, but no child rows."""
    return insert_each(model, [values])[0]


def insert_unread(model: type[Base], **columns: Any) -> None:
    """For a row that is not needed afterwards. Lists that were loaded earlier will not have it."""
    insert_all_unread(model, [columns])


def insert_all_unread(model: type[Base], rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        db.session.connection().execute(_inserting_unread(model), rows)


def insert_each(model: type[Row], given: Sequence[Mapping[str, Any]]) -> list[Row]:
    """Insert several rows, each as `insert` does."""
    session = db.session()
    columns = [_columns(model, values) for values in given]
    if len(columns) == 1:
        stated = {name: value for name, value in columns[0].items() if value is not None}
        ids: Sequence[int] = session.connection().scalars(_inserting(model), stated).all()
    else:
        ids = insert_all(model, columns)
    rows: list[Any] = []
    for row_id, saved, values in zip(ids, columns, given, strict=True):
        row = sa.inspect(model).class_manager.new_instance()
        vars(row).update(saved, id=row_id)
        make_transient_to_detached(row)
        session.add(row)
        _link(row, values)
        rows.append(row)
    session.info[INSERTED] += rows
    return rows


def insert_all(model: type[Base], rows: Sequence[Mapping[str, Any]]) -> Sequence[int]:
    """Insert many rows, and return only their ids, in the same order."""
    if not rows:
        return []
    statement = sa.insert(model).execution_options(render_nulls=True)
    if not on_sqlite():
        return db.session.scalars(
            statement.returning(model.id, sort_by_parameter_order=True), rows
        ).all()
    # SQLite would return ordered ids one row at a time. Under its write lock they simply count up.
    db.session.execute(statement, rows)
    last = db.session.scalars(sa.select(sa.func.max(model.id))).one()
    return range(last - len(rows) + 1, last + 1)


def _columns(model: type[Base], values: Mapping[str, Any]) -> dict[str, Any]:
    columns, parents = dict(_defaults(model)), _parents(model)
    for name, value in values.items():
        if name in parents:
            [foreign_key] = parents[name].local_columns
            columns[foreign_key.name] = value and id_of(value)
        elif name in columns:
            columns[name] = value
        else:
            raise TypeError(f"A {model.__name__} has no {name}.")
    return columns


def _link(row: Base, values: Mapping[str, Any]) -> None:
    """Set the new row's relationships, and add it to any of its parents' lists that are loaded."""
    for link in sa.inspect(type(row)).relationships:
        if link.direction is not MANYTOONE:
            set_committed_value(row, link.key, None)  # nothing can belong to it yet
        elif parent := values.get(link.key):
            set_committed_value(row, link.key, parent)
            if (siblings := str(link.back_populates)) in vars(parent):
                set_committed_value(parent, siblings, [*getattr(parent, siblings), row])


@cache
def _defaults(model: Any) -> dict[str, Any]:
    columns = (column for column in model.__table__.c if not column.primary_key)
    return {each.name: each.default and each.default.arg for each in columns}


@cache
def _parents(model: Any) -> dict[str, RelationshipProperty[Any]]:
    links = sa.inspect(model).relationships
    return {link.key: link for link in links if link.direction is MANYTOONE}


@cache
def _inserting(model: Any) -> sa.Executable:
    return sa.insert(model.__table__).returning(model.id)


@cache
def _inserting_unread(model: Any) -> sa.Executable:
    return sa.insert(model.__table__).inline()
