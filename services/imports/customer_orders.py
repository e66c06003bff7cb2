"""What imported people hold is kept as paid orders: one for each person and import."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Balance, Grant, Line, Order, ProductRow
from models.database import db
from models.inserts import insert_all
from models.lines import IS_OWN_GRANT
from rules.actors import Actor
from rules.catalogue import Catalogue
from rules.importing.customer_changes import EarlierOrder, Person
from rules.importing.customer_products import Choice, Products, every_choice
from rules.importing.customers import Held, Holding, days_valid
from rules.products import LineTerms, Product
from services.catalogue import catalogue
from services.grants import kinds
from services.grants.credits import CREDITS
from services.grants.gift_cards import GIFT_CARDS
from services.grants.imported import Given
from services.imports import paid_orders
from services.payments.fulfil import fulfil_imported

_PREFIX = "import:customer:"
_A_SECOND = timedelta(seconds=1)


def key_of(person: Person) -> str:
    return f"{_PREFIX}{person.digest}:{person.turn}"


def keys_in_use(people: Sequence[Person]) -> set[str | None]:
    query = sa.select(Order.request_key).where(Order.request_key.in_(map(key_of, people)))
    return set(db.session.scalars(query))


def earlier() -> list[EarlierOrder]:
    """What earlier imports gave, oldest first, including what has since been spent or has ended."""
    of_line = Line.variant_id, Line.gives, Grant.valid_until, Balance.issued
    query = sa.select(Order.public_id, Order.request_key, Order.email, *of_line).select_from(Order)
    query = query.join(Order.lines).join(Grant, IS_OWN_GRANT).outerjoin(Grant.balance)
    query = query.where(Order.request_key.startswith(_PREFIX), Line.parent_id.is_(None))
    rows = db.session.execute(query.order_by(Line.id)).all()
    shop, found = catalogue.current(), dict[str, EarlierOrder]()
    choices = {each.variant.row_id: each for each in every_choice(shop)}
    for public_id, key, email, variant_id, gives, valid_until, issued in rows:
        if public_id not in found:
            found[public_id] = EarlierOrder(public_id, str(key).split(":")[2], email)
        if gives == GIFT_CARDS.name:
            holding = Holding(Held.GIFT, None, number=issued)
        elif gives == CREDITS.name:
            pack, day = choices[variant_id], valid_until and shop.day_of(valid_until - _A_SECOND)
            holding = Holding(Held.CREDITS, pack, pack.key, issued, day)
        else:
            holding = Holding(Held.PRODUCT, choices[variant_id], choices[variant_id].key)
        found[public_id].holdings.append(holding)
    return list(found.values())


def write(people: Sequence[Person], gift_card: Product | None, actor: Actor) -> None:
    """Needs a transaction, in which they have become customers."""
    shop = catalogue.current()
    orders = [
        {"email": it.email, "name": it.name or None, "request_key": key_of(it), "has_seats": False}
        for it in people
    ]
    order_ids, products = paid_orders.write(orders, shop.currency), Products(shop)
    held = [
        (order_id, holding)
        for order_id, person in zip(order_ids, people, strict=True)
        for holding in person.holdings
    ]
    writer = _Lines(shop, gift_card)
    line_ids = writer.write([(order_id, None, holding) for order_id, holding in held])
    writer.write(
        [
            (order_id, line_id, Holding(Held.PRODUCT, part, part.key))
            for line_id, (order_id, holding) in zip(line_ids, held, strict=True)
            if holding.choice
            for part in products.owned_parts(holding.choice)
        ]
    )
    fulfil_imported(order_ids, writer.given, actor)


class _Lines:
    def __init__(self, shop: Catalogue, gift_card: Product | None) -> None:
        self.given: dict[int, Given] = {}
        self._shop, self._today = shop, shop.day_of(clock.now())
        self._gift_card = gift_card and Choice(gift_card, gift_card.default_variant)
        ids = db.session.execute(sa.select(ProductRow.slug, ProductRow.id))
        self._product_ids = dict(ids.all())

    def write(self, held: Sequence[tuple[int, int | None, Holding]]) -> Sequence[int]:
        """Each tuple has an order's id, the id of its bundle's line if any, and a holding."""
        lines: list[dict[str, Any]] = []
        given = []
        for order_id, parent_id, holding in held:
            choice = holding.choice or self._gift_card
            assert choice
            terms, grant = self._terms_and_grant(holding, choice)
            given.append(grant)
            lines.append(
                {
                    "order_id": order_id,
                    "parent_id": parent_id,
                    "product_id": self._product_ids[choice.product.slug],
                    "variant_id": choice.variant.row_id,
                    "gives": grant.kind.name,
                    "terms": terms,
                    "answers": {},
                    "list_amount": 0,
                    "amount": 0,
                }
            )
        ids = insert_all(Line, lines)
        self.given.update(zip(ids, given, strict=True))
        return ids

    def _terms_and_grant(self, holding: Holding, choice: Choice) -> tuple[LineTerms, Given]:
        product, number = choice.product, holding.number
        if holding.what is Held.GIFT:
            money = Given(GIFT_CARDS, number=number, currency=self._shop.currency)
            return LineTerms(value=number), money
        terms = product.terms_of(choice.variant)
        if holding.what is Held.PRODUCT:
            return terms, Given(kinds.given_by(product.kind, terms))
        days = days_valid(choice)
        if "credits" not in terms:  # a class
            terms = LineTerms(credits=number, valid_days=days, classes=[product.slug])
        last_day = holding.last_day or self._today + timedelta(days)
        end = self._shop.start_of(last_day + timedelta(days=1))
        return terms, Given(CREDITS, end, number, terms["classes"])
