"""The table of kinds. Checkout, fulfilment, refunds and the audit reach a kind through here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from models import Grant, Line, Order
from rules.products import Kind, LineTerms
from rules.verdict import Reason
from services.grants import stock
from services.grants.access import ACCESS
from services.grants.add_ons import ADD_ONS
from services.grants.base import GrantKind
from services.grants.bundles import BUNDLES
from services.grants.credits import CREDITS
from services.grants.gift_cards import GIFT_CARDS
from services.grants.licences import LICENCES
from services.grants.passes import PASSES
from services.grants.periods import PERIODS
from services.locks import LockedOrder

# Passes first, because dates are locked before balances.
KINDS: dict[str, GrantKind] = {
    kind.name: kind
    for kind in (PASSES, ACCESS, LICENCES, CREDITS, GIFT_CARDS, BUNDLES, ADD_ONS, PERIODS)
}


def given_by(product_kind: Kind, terms: LineTerms) -> GrantKind:
    """The kind of grant that a line of this product, with these terms, gives."""
    fitting = (
        kind
        for kind in KINDS.values()
        if product_kind in kind.sold_as and kind.needs_term in (None, *terms)
    )
    return max(fitting, key=lambda kind: kind.needs_term is not None)


def reserve(order: LockedOrder, claims: Mapping[int, int] | None) -> None:
    for kind, lines in _by_kind(order):
        kind.reserve(order, lines, claims)
    stock.require_within_limits(order, order.lines)


def release(order: LockedOrder) -> None:
    for kind, lines in _by_kind(order):
        kind.release(order, lines)


def secure(order: LockedOrder) -> Reason | None:
    """Make sure that every line can still be granted. Returns why not, if one cannot."""
    for kind, lines in _by_kind(order):
        if reason := kind.secure(order, lines):
            return reason
    return None


def grant(order: LockedOrder) -> None:
    for kind, lines in _by_kind(order):
        kind.grant(order, lines)


def revoke(order: LockedOrder, lines: Sequence[Line]) -> None:
    valid = [each for each in _grants_of(lines) if each.is_valid]
    for kind in KINDS.values():
        if of_kind := [each for each in valid if each.kind == kind.name]:
            kind.revoke(order, of_kind)


def refundable(line: Line) -> int:
    """How much can still go back for a line, as money or as credit. Every return asks this."""
    return sum(KINDS[each.kind].refundable(each) for each in line.grants if each.is_valid)


def review_payment(order: LockedOrder) -> None:
    for each in _grants_of(order.lines):
        if each.is_valid:
            KINDS[each.kind].review_payment(order, each)


def replace_codes(order: LockedOrder) -> None:
    for each in _grants_of(order.lines):
        KINDS[each.kind].replace_code(order, each)


def describe(lines: Iterable[Line]) -> list[str]:
    said = (KINDS[each.kind].describe(each) for each in _grants_of(lines))
    return list(filter(None, said))


def after_erasure(order: Order) -> list[str]:
    said = (KINDS[each.kind].after_erasure(each) for each in _grants_of(order.lines))
    return list(dict.fromkeys(filter(None, said)))


def codes_in_use(order: Order) -> list[str]:
    """The names of the kinds of code that the order has in use, apart from passes."""
    grants = _grants_of(order.lines)
    in_use = (each for each in grants if (each.balance.is_open if each.balance else each.is_valid))
    return list(dict.fromkeys(filter(None, (KINDS[each.kind].code_name for each in in_use))))


def _grants_of(lines: Iterable[Line]) -> Iterator[Grant]:
    for line in lines:
        yield from line.grants


def _by_kind(order: Order) -> Iterator[tuple[GrantKind, list[Line]]]:
    for kind in KINDS.values():
        if lines := [line for line in order.lines if line.gives == kind.name]:
            yield kind, lines
