"""Share each movement of a sale's money among its lines, with the tax that is inside it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import sqlalchemy as sa

from models import LedgerEntry, LedgerLine, Line, Order, Payment
from models.database import db
from models.states import RefundState
from rules.money import round_half_up, spread, unit_of


class Part(NamedTuple):
    amount: int
    tax: int


class Cause(NamedTuple):
    """The refund or the dispute behind a ledger entry. A sale's entry has neither."""

    refund_id: int | None = None
    dispute_id: int | None = None


# The key None is for money that goes back beyond the price of every line.
Parts = dict[Line | None, Part]
Amounts = Mapping[Line | None, int]


def left_by_gift_card(order: Order) -> Counter[Line | None]:
    """How much of each line's amount the gift card does not pay."""
    amounts: Counter[Line | None] = Counter({line: line.amount for line in order.lines})
    return amounts - _share(order, order.gift_amount, amounts)


def of_sale(order: Order, tender: Payment) -> Parts:
    """How much of each line, and of its tax, this tender paid."""
    due, parts = left_by_gift_card(order), Parts()
    for line in order.lines:
        whole = Part(line.amount, line.tax or 0)
        paid = _portion(order, whole, due[line])
        by_gift_card = Part(whole.amount - paid.amount, whole.tax - paid.tax)
        parts[line] = by_gift_card if tender.is_gift_card else paid
    return parts


class LineAccounts:
    """What the ledger has for each line of one order.

    The methods that return new parts also add them here, so the caller must write them to the
    ledger.
    """

    def __init__(self, order: Order) -> None:
        self._order = order
        self._entered: list[tuple[Cause, Line | None, Part]] = []
        lines = {line.id: line for line in order.lines}
        rows = sa.select(LedgerEntry.refund_id, LedgerEntry.dispute_id, LedgerLine)
        rows = rows.join_from(LedgerEntry, LedgerLine).where(LedgerEntry.order_id == order.id)
        for refund_id, dispute_id, row in db.session.execute(rows.order_by(LedgerLine.id)):
            line = lines[row.line_id] if row.line_id else None
            self._entered.append((Cause(refund_id, dispute_id), line, Part(row.amount, row.tax)))

    def gone_by(self, cause: Cause) -> Parts:
        """What has gone back for each line through this cause, as positive amounts."""
        return {line: _negated(part) for line, part in self._sums(cause).items() if part.amount}

    def pay_out(self, cause: Cause, amount: int, line_ids: Collection[int] = ()) -> Parts:
        """Share money that goes back among the lines.

        It goes first to the lines in `line_ids` that are due money, then to any that are due money.
        The rest is spread over all the lines, gift cards last, until staff say what it was for.
        """
        due = self._due()
        left = {line: part.amount for line, part in self._sums().items()}
        goods = _among(left, [it.id for it in self._order.lines if not it.product.kind.is_money])
        shares = _share(self._order, amount, _among(due, line_ids), due, goods, left)
        return self._take(cause, shares)

    def take_back(self, cause: Cause, amount: int) -> Parts:
        """Undo a payout, because its refund has failed or its dispute is won."""
        gone = {line: part.amount for line, part in self.gone_by(cause).items()}
        return self._restore(cause, _share(self._order, amount, gone))

    def reallocate(self) -> Iterator[tuple[Cause, Parts]]:
        """Move what has gone back to the lines that it has since been matched to."""
        for cause in dict.fromkeys(cause for cause, _, _ in self._entered if any(cause)):
            owed, due = self._due_beyond_queued_refunds(), self._due()
            misplaced = {
                line: min(it.amount, -due[line]) for line, it in self.gone_by(cause).items()
            }
            movable = sum(amount for amount in misplaced.values() if amount > 0)
            if amount := min(owed.total(), movable):
                restored = self._restore(cause, _share(self._order, amount, misplaced))
                yield cause, restored | self._take(cause, _share(self._order, amount, owed))

    def _due(self) -> Counter[Line | None]:
        """How much more each line should get back. Negative if it has had too much."""
        return Counter(
            {
                line: part.amount - (line.unreturned if line else 0)
                for line, part in self._sums().items()
            }
        )

    def _due_beyond_queued_refunds(self) -> Counter[Line | None]:
        """What each line is due, less the refunds that have yet to be sent."""
        owed = +self._due()  # only the positive amounts
        for refund in self._order.refunds:
            if not refund.is_sent and refund.state is not RefundState.UNNEEDED:
                owed -= _share(self._order, refund.amount, _among(owed, refund.line_ids), owed)
        return owed

    def _take(self, cause: Cause, shares: Amounts) -> Parts:
        left, nothing = self._sums(), Part(0, 0)
        parts = {
            line: _negated(_portion(self._order, left.get(line, nothing), share))
            for line, share in shares.items()
        }
        return self._remember(cause, parts)

    def _restore(self, cause: Cause, shares: Amounts) -> Parts:
        gone = self.gone_by(cause)
        parts = {line: _portion(self._order, gone[line], share) for line, share in shares.items()}
        return self._remember(cause, parts)

    def _remember(self, cause: Cause, parts: Parts) -> Parts:
        self._entered += ((cause, line, part) for line, part in parts.items())
        return parts

    def _sums(self, cause: Cause | None = None) -> Parts:
        sums = Parts()
        for of, line, part in self._entered:
            if cause in (None, of):
                amount, tax = sums.get(line, (0, 0))
                sums[line] = Part(amount + part.amount, tax + part.tax)
        return sums


def _share(order: Order, amount: int, *limits: Amounts) -> Counter[Line | None]:
    """Spread an amount in proportion, up to the first limits. The rest goes on to the next."""
    shares: Counter[Line | None] = Counter()
    for limit in limits:
        room = Counter(limit) - shares
        fits = min(amount - shares.total(), room.total())
        unit = unit_of(order.currency, fits, *room.values())
        shares += Counter(dict(zip(room, spread(fits, list(room.values()), unit), strict=True)))
    return shares + Counter({None: amount - shares.total()})


def _portion(order: Order, whole: Part, amount: int) -> Part:
    """A part of `whole` with its share of the tax.

    `whole` is what is left of the line, so the last part takes the last of the tax.
    """
    tax = Fraction(whole.tax * amount, whole.amount or 1)
    return Part(amount, round_half_up(tax, unit_of(order.currency, amount, *whole)))


def _among(amounts: Amounts, line_ids: Collection[int]) -> Amounts:
    return {line: amount for line, amount in amounts.items() if line and line.id in line_ids}


def _negated(part: Part) -> Part:
    return Part(-part.amount, -part.tax)
