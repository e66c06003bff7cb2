"""What every kind of grant does. A kind overrides only what is particular to it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import ClassVar

import sqlalchemy as sa

from gateways import clock
from models import Grant, Line
from models.inserts import insert_each
from models.states import GrantState, advance
from rules.products import Kind
from rules.verdict import Reason
from services.locks import LockedOrder


class GrantKind:
    name: ClassVar[str]  # stored on its lines and grants
    sold_as: ClassVar[tuple[Kind, ...]]
    # If set, this kind is only for lines with this term, and is chosen over any other kind for
    # them.
    needs_term: ClassVar[str | None] = None
    # What its code is called, if it has one that is replaced with the order's email address.
    code_name: ClassVar[str] = ""

    def reserve(
        self, order: LockedOrder, lines: Sequence[Line], claims: Mapping[int, int] | None
    ) -> None:
        """The order is being placed. Reserve what the lines need, or raise.

        See `seats.hold` for `claims`.
        """

    def release(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        """The order has lapsed, or ended unpaid."""

    def secure(self, order: LockedOrder, lines: Sequence[Line]) -> Reason | None:
        """A payment has come. Reserve again if need be, or say why the lines cannot be granted."""
        return None

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        """The sale is being made."""
        self.add(lines)

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        """Their lines are refunded, exchanged for credit, or lost in a dispute."""
        for grant in grants:
            advance(grant, GrantState.REVOKED, revoked_at=clock.now())

    def refundable(self, grant: Grant) -> int:
        """How much of what was paid for a valid grant is not used up."""
        return grant.line.unreturned

    def review_payment(self, order: LockedOrder, grant: Grant) -> None:
        """Its payment may have been disputed, or partly refunded in Stripe's dashboard."""

    def new_code(self) -> str | None:
        return None

    def replace_code(self, order: LockedOrder, grant: Grant) -> None:
        grant.code = self.new_code()

    def describe(self, grant: Grant) -> str | None:
        """A paragraph for its buyer's email. Pages use templates/shop/grants/NAME.html, if any."""
        return None

    def after_erasure(self, grant: Grant) -> str | None:
        """What staff should know of it before they erase its buyer."""
        return None

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        """For the audit: each thing that can be wrong with such a grant, with its SQL condition."""
        return {}

    def add(self, lines: Sequence[Line], lasts: timedelta | None = None) -> list[Grant]:
        """Write a valid grant for each line."""
        now = clock.now()
        valid = {"kind": self.name, "state": GrantState.VALID}
        period = {"valid_from": now, "valid_until": now + lasts if lasts else None}
        return insert_each(
            Grant, [{"line": line, "code": self.new_code(), **valid, **period} for line in lines]
        )
