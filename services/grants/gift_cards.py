"""Gift cards: money under a code, which pays for orders as a tender."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Balance, BalanceEntry, Grant, Line, Order
from models.database import db
from models.jobs import JobKind
from models.states import BalanceState, advance
from rules.codes import random_code, regrouped
from rules.errors import GiftCardUnavailable, NotFound
from rules.gifts import Gift
from rules.language import gettext
from rules.money import show
from rules.products import Kind
from rules.quote import GiftMoney
from rules.wording import as_day
from services import jobs
from services.catalogue import catalogue
from services.context import absolute_url
from services.grants import balances
from services.grants.balances import WithBalance, balance_of
from services.locks import LockedOrder

_PREFIX, _GROUPS = "GC", (4, 4, 4, 4)
_SENT_AT = time(8)  # on the chosen day, by the shop's clock


class GiftCards(WithBalance):
    name = "gift_card"
    sold_as = (Kind.GIFT_CARD,)
    code_name = "gift card"

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        for grant in self.add(lines):
            balances.issue(order, grant, grant.line.terms["value"], currency=order.currency)
            send(order, grant)

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        """It is voided even if some was spent, so that a later refund cannot top it up again."""
        super().revoke(order, grants)
        for card in map(balance_of, grants):
            if card.is_open:
                advance(card, BalanceState.VOID)

    def review_payment(self, order: LockedOrder, grant: Grant) -> None:
        if _is_frozen(card := balance_of(grant)) and balances.checkouts_drawing_on(card.id):
            balances.end_checkouts(card, str(order.version))

    def new_code(self) -> str:
        return f"{_PREFIX}-{random_code(*_GROUPS)}"

    def replace_code(self, order: LockedOrder, grant: Grant) -> None:
        super().replace_code(order, grant)
        send(order, grant, has_new_code=True)

    def describe(self, grant: Grant) -> str | None:
        if not (left := balance_of(grant).usable_at(clock.now())):
            return None
        gift = Gift.of(grant.line.answers)
        worth = show(left, grant.line.order.currency)
        said = [gettext("Your gift card has %(amount)s.", amount=worth)]
        if gift.email and gift.day:
            day = as_day(gift.day)
            said.append(
                gettext("We also email it to %(email)s on %(day)s.", email=gift.email, day=day)
            )
        elif gift.email:
            said.append(gettext("We also email it to %(email)s.", email=gift.email))
        said.append(gettext("Its code is:"))
        to_print = gettext("Print it: %(url)s", url=url_of(grant))
        return f"{' '.join(said)}\n{grant.code}\n{to_print}"

    def after_erasure(self, grant: Grant) -> str | None:
        if not (left := balance_of(grant).usable_at(clock.now())):
            return None
        order = grant.line.order
        return (
            f"A gift card from order {order.public_id} has {show(left, order.currency)} left. It "
            "still works, but if its email has yet to go, that is not sent."
        )

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        return {"has a gift card with no money": ~Grant.balance.has(Balance.currency.is_not(None))}


def url_of(grant: Grant) -> str:
    return absolute_url(f"/gift-cards/{grant.code}")


def send(
    order: LockedOrder, grant: Grant, occasion: str = "", *, has_new_code: bool = False
) -> None:
    """Queue its email to the recipient, if the buyer gave their address."""
    if not (gift := Gift.of(grant.line.answers)).email:
        return
    delay = timedelta()
    if gift.day:
        morning = datetime.combine(
            date.fromisoformat(gift.day), _SENT_AT, catalogue.current().timezone
        )
        delay = max(delay, morning - clock.now())
    version = version_of(grant)
    jobs.enqueue(
        JobKind.MAIL_GIFT,
        grant.id,
        order,
        occasion=version + occasion,
        delay=delay,
        details={"of": version, "has_new_code": has_new_code},
    )


def version_of(grant: Grant) -> str:
    """A digest of its code, recipient and day. An email queued for another version is not sent."""
    gift = Gift.of(grant.line.answers)
    return hashlib.sha256(f"{grant.code} {gift.email} {gift.day}".encode()).hexdigest()[:16]


def find(text: str) -> Balance | None:
    code = regrouped(text, len(_PREFIX), *_GROUPS)
    return balances.by_code(code) if code.startswith(f"{_PREFIX}-") else None


def get(card_id: int) -> Balance:
    if (card := db.session.get(Balance, card_id)) is None or not card.currency:
        raise NotFound("There is no such gift card.")
    return card


def outstanding() -> dict[str, int]:
    """What can still be spent on all gift cards, by currency."""
    query = sa.select(Balance.currency, sa.func.sum(Balance.balance)).group_by(Balance.currency)
    query = query.where(Balance.currency.is_not(None), Balance.state == BalanceState.OPEN)
    return {str(currency): int(amount) for currency, amount in db.session.execute(query)}


def that_paid(order: Order) -> Balance | None:
    """The gift card that this order drew on, even if its code has been replaced since."""
    drawn_on = sa.select(BalanceEntry.balance_id).filter_by(order_id=order.id)
    query = sa.select(Balance).where(Balance.id.in_(drawn_on))
    return db.session.scalar(query) if order.gift_amount else None


def _is_frozen(card: Balance) -> bool:
    """Whether its purchase is disputed, or has an unmatched refund that may have been for it."""
    order = card.grant.line.order
    return bool(order.unmatched) or any(tender.is_in_dispute for tender in order.tenders)


def state_of(card: Balance) -> str:
    """Its state as staff see it."""
    return "frozen" if card.is_open and _is_frozen(card) else card.state


def why_not(card: Balance) -> str | None:
    """Why it cannot be spent, apart from being empty."""
    if not card.is_open:
        return gettext("That gift card is no longer valid.")
    if _is_frozen(card):
        return gettext(
            "That gift card is frozen, while a question about the payment for it is settled."
        )
    return None


def spendable(text: str, own_order: Order | None) -> GiftMoney:
    """The money under a typed code. What the buyer's open order has drawn counts as available."""
    if (card := find(text)) is None:
        raise GiftCardUnavailable(
            gettext("We do not know that gift card. Check it for typing mistakes.")
        )
    if reason := why_not(card):
        raise GiftCardUnavailable(reason)
    left = card.balance
    drawn = balances.money_drawn_by(own_order) if own_order else None
    if drawn and drawn.balance_id == card.id:
        left += drawn.amount
    if not left:
        raise GiftCardUnavailable(gettext("That gift card is all used, or in another checkout."))
    return GiftMoney(card.grant.code or "", left, card.currency or "")


GIFT_CARDS = GiftCards()
