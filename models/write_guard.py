"""A write outside a transaction raises, however it is made. So does rewriting history."""

import re
from typing import Any

import sqlalchemy as sa
from flask_sqlalchemy.session import Session
from sqlalchemy.orm import InstanceState, Mapper, QueryableAttribute

from models.base import AppendOnly, Base

# In a session's info, and among a connection's options, while it is in a transaction.
WRITING = "writing"
_ONLY_READS = re.compile(r"\s*(SELECT|SHOW|PRAGMA|ANALYZE)\b", re.IGNORECASE)
_OUTSIDE = "Write inside transaction()."


class GuardedSession(Session):
    def get_bind(self, *_: Any, **__: Any) -> sa.Engine:
        """There is only one database, so skip the search for each table's engine."""
        return self._db.engine

    def delete(self, instance: object) -> None:
        _require_transaction(self)
        super().delete(instance)


def watch(engine: sa.Engine) -> None:
    sa.event.listen(engine, "before_cursor_execute", _check_statement)


def _check_statement(
    connection: sa.Connection, _cursor: object, statement: str, *_: object
) -> None:
    if WRITING not in connection.get_execution_options() and not _ONLY_READS.match(statement):
        raise RuntimeError(_OUTSIDE)


@sa.event.listens_for(GuardedSession, "before_attach")
def _require_transaction(session: sa.orm.Session, *_: object) -> None:
    if WRITING not in session.info:
        raise RuntimeError(_OUTSIDE)


# On the class of all attributes, since a listener for each would take 1.5 MB.
@sa.event.listens_for(QueryableAttribute, "set", raw=True)
@sa.event.listens_for(QueryableAttribute, "append", raw=True)
@sa.event.listens_for(QueryableAttribute, "remove", raw=True)
def _check_row(row: InstanceState[Base], *_: object) -> None:
    """Refuse to change a stored row outside a transaction, where the change would be lost."""
    if row.key and isinstance(row.session, GuardedSession):
        _require_transaction(row.session)


@sa.event.listens_for(AppendOnly, "before_update", propagate=True)
@sa.event.listens_for(AppendOnly, "before_delete", propagate=True)
def _refuse_rewriting(mapper: Mapper[Base], *_: object) -> None:
    raise RuntimeError(f"A {mapper.class_.__name__} never changes. Add another that corrects it.")
