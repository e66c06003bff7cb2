"""The table of kinds. Checkout, fulfilment, refunds and the audit reach a kind through here."""

from collections.abc import Iterator, Mapping, Sequence

from models import Line, Order
from rules.catalogue import Kind
from services.grants.access import ACCESS
from services.grants.base import GrantKind
from services.grants.credits import CREDITS
from services.grants.passes import PASSES
from services.locks import LockedOrder

# Passes first, because dates are locked before balances.
KINDS: dict[str, GrantKind] = {kind.name: kind for kind in (PASSES, ACCESS, CREDITS)}


def given_by(product_kind: Kind) -> GrantKind:
    return next(kind for kind in KINDS.values() if product_kind in kind.sold_as)


def reserve(order: LockedOrder, claims: Mapping[int, int] | None) -> None:
    for kind, lines in _by_kind(order):
        kind.reserve(order, lines, claims)


def release(order: LockedOrder) -> None:
    for kind, lines in _by_kind(order):
        kind.release(order, lines)


def secure(order: LockedOrder) -> bool:
    return all(kind.secure(order, lines) for kind, lines in _by_kind(order))


def grant(order: LockedOrder) -> None:
    for kind, lines in _by_kind(order):
        kind.grant(order, lines)


def revoke(order: LockedOrder, lines: Sequence[Line]) -> None:
    valid = [each for line in lines for each in line.grants if each.is_valid]
    for kind in KINDS.values():
        if of_kind := [each for each in valid if each.kind == kind.name]:
            kind.revoke(order, of_kind)


def left_of(line: Line) -> int:
    """What can still go back for it, as money or as credit. Every kind of return asks this."""
    return sum(KINDS[each.kind].refundable(each) for each in line.grants if each.is_valid)


def replace_codes(order: LockedOrder) -> None:
    for each in (each for line in order.lines for each in line.grants):
        each.code = KINDS[each.kind].new_code()


def _by_kind(order: Order) -> Iterator[tuple[GrantKind, list[Line]]]:
    for kind in KINDS.values():
        if lines := [line for line in order.lines if line.gives == kind.name]:
            yield kind, lines
