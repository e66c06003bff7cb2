"""The base of every table, and column types that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Moment(sa.TypeDecorator[datetime]):
    """Stored as UTC with no offset, since SQLite drops offsets without converting."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Value(sa.TypeDecorator[Any]):
    """A dataclass of the rules, as JSON. Renaming one of its fields needs a migration."""

    impl = sa.JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind, self._adapter = kind, TypeAdapter[Any](kind)

    def process_bind_param(self, value: object, dialect: sa.Dialect) -> object:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: object, dialect: sa.Dialect) -> object:
        return None if value is None else self._adapter.validate_python(value)


BIG_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite's has 64 bits
# Minor units. Stripe takes twelve digits.
Money = Annotated[int, mapped_column(BIG_INTEGER)]


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: sa.Text,
        datetime: Moment,
        list[str]: sa.JSON,
        dict[str, int]: sa.JSON,
        StrEnum: sa.Enum(
            StrEnum, native_enum=False, length=32, values_callable=lambda kind: [*map(str, kind)]
        ),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class AppendOnly(Base):
    """A table of what happened. Its rows are never changed."""

    __abstract__ = True


def only_where(condition: str) -> dict[str, Any]:
    """The arguments that make an index partial on both databases."""
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}
