"""Bring in people from another system, with their credits, gift balances and products.

A large file is saved in parts, so that the shop goes on selling. Each person is saved whole, and
nothing is added twice, so an import that was cut short is finished by running it again.
"""

import hashlib
import time
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from gateways import clock
from models import Customer
from models.database import db, lock_name, on_sqlite, refresh_statistics, transaction
from rules.actors import Actor
from rules.importing.customer_changes import Comparison, Person, compare
from rules.importing.customer_totals import Total, summary, totals
from rules.importing.customers import Entry, Held, entries_of
from rules.importing.layout import Answers
from rules.importing.review import Review, review
from rules.importing.tables import Table
from rules.wording import count
from services import timeline
from services.catalogue import catalogue
from services.customers import customers
from services.grants import gift_card_product
from services.imports import customer_orders
from services.imports.imports import Progress

_PEOPLE_AT_ONCE = 500
_SQLITE_RETRY_SECONDS = 0.11  # a pause for other writers, which retry every 0.1 s


@dataclass(frozen=True)
class Plan:
    review: Review
    # Only those of rows that have no open question.
    entries: list[Entry]
    comparison: Comparison
    today: date
    currency: str

    @property
    def summary(self) -> str:
        return summary(self.comparison.people, self.currency)

    @property
    def totals(self) -> list[Total]:
        return totals(self.entries, self.comparison.people, self.today, self.currency)

    @property
    def fingerprint(self) -> str:
        """A digest of how the file is read.

        It stays the same when part of the file has been saved.
        """
        said = [(each.email, each.row.name, each.holdings) for each in self.entries]
        return hashlib.sha256(repr((self.currency, said)).encode()).hexdigest()

    def require_ready(self) -> None:
        self.review.require_settled()


def plan(table: Table, answers: Answers, progress: Progress = lambda _: None) -> Plan:
    shop, seen = catalogue.current(), review(table, answers)
    today = shop.day_of(clock.now())
    entries = entries_of(seen, shop, today, progress)
    earlier, known = customer_orders.earlier(), set(db.session.scalars(sa.select(Customer.email)))
    comparison = compare(entries, earlier, known, today, shop.currency)
    return Plan(seen, [it for it in entries if it.row.comes_in], comparison, today, shop.currency)


def carry_out(planned: Plan, actor: Actor, progress: Progress = lambda _: None) -> str:
    """Returns a sentence on what was imported, which another import may have made less."""
    planned.require_ready()
    people, saved = planned.comparison.people, list[Person]()
    has_gifts = any(it.what is Held.GIFT for person in people for it in person.holdings)
    gift_card = gift_card_product.find_or_add(actor) if has_gifts else None
    for start in range(0, len(people), _PEOPLE_AT_ONCE):
        if start and on_sqlite():
            time.sleep(_SQLITE_RETRY_SECONDS)
        end = start + _PEOPLE_AT_ONCE
        with transaction():
            lock_name("import of customers")
            taken = customer_orders.keys_in_use(people[start:end])
            part = [it for it in people[start:end] if customer_orders.key_of(it) not in taken]
            customers.create_imported({each.email: each.name or None for each in part})
            if holders := [each for each in part if each.holdings]:
                customer_orders.write(holders, gift_card, actor)
            saved += part
            if saved and end >= len(people):
                timeline.note(actor, f"Imported {summary(saved, planned.currency)}")
        if end < len(people) and not start:
            refresh_statistics()
        progress(min(1, end / len(people)))
    if len(people) > _PEOPLE_AT_ONCE:
        refresh_statistics()
    said = f"Imported {summary(saved, planned.currency)}."
    if missed := len(people) - len(saved):
        said += (
            f" Another import reached {count(missed, 'person', 'people')} first. Import this file "
            "again to add anything that they still lack."
        )
    return said
