"""Our connection to PostgreSQL. It accepts text with NUL, and times out on a frozen server."""

import time
from collections.abc import Mapping
from typing import Any, Self

import psycopg
from psycopg.abc import Buffer
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown

_TRUSTED_SECONDS = 1


class _TextWithoutNul(StrDumperUnknown):
    """PostgreSQL cannot hold NUL or even search for it, and anyone can put one in a request."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


class _Cursor(psycopg.Cursor[Any]):
    @property
    def description(self) -> Any:
        """SQLAlchemy asks after every statement, and needs no more than names and types."""
        result = self.pgresult
        if not (result and result.nfields):
            return None
        return [
            ((result.fname(index) or b"").decode(), result.ftype(index))
            for index in range(result.nfields)
        ]


class Connection(psycopg.Connection[Any]):
    # The seconds that whoever is using it can wait for an answer.
    patience: int | None = None
    _used_at = 0.0

    @classmethod
    def open(cls, options: Mapping[str, Any], patience: int | None) -> Self:
        connection = cls.connect(**{"connect_timeout": patience, **options})
        connection.patience, connection.cursor_factory = patience, _Cursor
        connection.adapters.register_dumper(str, _TextWithoutNul)
        # Compiling a report's query takes longer than running it.
        connection.execute("SET jit = off")
        connection.commit()
        return connection

    def is_alive(self) -> bool:
        """Checked whenever it leaves the pool. One that was used a moment ago is trusted."""
        try:
            if time.monotonic() - self._used_at > _TRUSTED_SECONDS:
                self.execute(";")
        except psycopg.Error:
            return False
        return True

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Time out on our side, since a frozen server cannot enforce its own timeouts."""
        self._used_at = time.monotonic()
        try:
            return super().wait(gen, interval, self.patience if timeout is None else timeout)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self.close()  # a late answer would be taken for the next statement's
            raise
