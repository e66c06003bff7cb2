"""Our connection to PostgreSQL: it takes any text, and gives up on a server that is silent."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import psycopg
from psycopg.abc import Buffer
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown


class _TextWithoutNul(StrDumperUnknown):
    """PostgreSQL cannot hold NUL or even search for it, and anyone can put one in a request."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


class Connection(psycopg.Connection[Any]):
    _patience: Callable[[], int | None]

    @classmethod
    def open(cls, options: Mapping[str, Any], patience: Callable[[], int | None]) -> Self:
        """`patience` gives the seconds that whoever is using it can wait."""
        connection = cls.connect(**{"connect_timeout": patience(), **options})
        connection._patience = patience
        connection.adapters.register_dumper(str, _TextWithoutNul)
        return connection

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """The server keeps its own timeouts, so they are no help when it is frozen."""
        try:
            return super().wait(gen, interval, self._patience() if timeout is None else timeout)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self.close()  # a late answer would be taken for the next statement's
            raise
