"""Give many grants at once, for what people held in another system. No mail goes out."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from gateways import clock
from models import Balance, BalanceEntry, Grant
from models.grants import BalanceChange
from models.inserts import insert_all
from models.states import BalanceState, GrantState
from services.grants import seats
from services.grants.base import GrantKind
from services.grants.credits import REMINDER_AHEAD
from services.grants.passes import PASSES


class Given(NamedTuple):
    kind: GrantKind
    valid_until: datetime | None = None
    # These are for a grant that carries a balance.
    number: int = 0
    classes: Sequence[str] = ()
    currency: str | None = None
    barcode: str | None = None  # that a pass had in the other system


def grant_all(by_line_id: Mapping[int, Given]) -> None:
    """Needs the transaction that wrote these lines."""
    seats.confirm_all([line_id for line_id, each in by_line_id.items() if each.kind is PASSES])
    now = clock.now()
    grants = [
        {
            "line_id": line_id,
            "kind": each.kind.name,
            "state": GrantState.VALID,
            "code": each.kind.new_code(),
            "barcode": each.barcode,
            "valid_from": now,
            "valid_until": each.valid_until,
        }
        for line_id, each in by_line_id.items()
    ]
    with_ids = zip(insert_all(Grant, grants), by_line_id.values(), strict=True)
    carrying = {grant_id: each for grant_id, each in with_ids if each.number}
    balances = [
        {
            "grant_id": grant_id,
            "state": BalanceState.OPEN,
            "classes": list(each.classes),
            "currency": each.currency,
            "issued": each.number,
            "balance": each.number,
            "reminded_of": _if_soon(each.valid_until, now),
        }
        for grant_id, each in carrying.items()
    ]
    entries = [
        {"balance_id": balance_id, "why": BalanceChange.ISSUED, "change": each.number, "at": now}
        for balance_id, each in zip(insert_all(Balance, balances), carrying.values(), strict=True)
    ]
    insert_all(BalanceEntry, entries)


def _if_soon(expiry: datetime | None, now: datetime) -> datetime | None:
    """An expiry this near is marked as warned of already, since an import must send no mail."""
    return expiry if expiry and expiry <= now + REMINDER_AHEAD else None
