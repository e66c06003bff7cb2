"""What every kind of grant does. A kind overrides only what is particular to it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import ClassVar

import sqlalchemy as sa
from sqlalchemy.orm.attributes import set_committed_value

from gateways import clock
from models import Grant, Line
from models.database import db
from models.states import GrantState, advance
from rules.catalogue import Kind
from services.locks import LockedOrder


class GrantKind:
    name: ClassVar[str]  # stored on its lines and grants
    sold_as: ClassVar[tuple[Kind, ...]]

    def reserve(
        self, order: LockedOrder, lines: Sequence[Line], claims: Mapping[int, int] | None
    ) -> None:
        """Keep from others what these lines need, or raise. See `seats.hold` for `claims`."""

    def release(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        """The order has lapsed, or ended unpaid."""

    def secure(self, order: LockedOrder, lines: Sequence[Line]) -> bool:
        """A payment has come. Whether the lines can still be granted, reserved again if need be."""
        return True

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        for line in lines:
            self.add(line)

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        for grant in grants:
            advance(grant, GrantState.REVOKED, revoked_at=clock.now())

    def refundable(self, grant: Grant) -> int:
        """How much of what was paid for a valid grant is not used up."""
        return grant.line.unreturned

    def new_code(self) -> str | None:
        return None

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        """For the audit: what can be wrong with a grant of this kind, and when it is."""
        return {}

    def add(self, line: Line, lasts: timedelta | None = None) -> Grant:
        now = clock.now()
        grant = Grant(line=line, kind=self.name, state=GrantState.VALID, code=self.new_code())
        grant.valid_from, grant.valid_until = now, now + lasts if lasts else None
        set_committed_value(grant, "balance", None)  # so that none is looked for
        db.session.add(grant)
        return grant
