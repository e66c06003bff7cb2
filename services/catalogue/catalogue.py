"""The cached catalogue, and the transactions that change it."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from flask import g

from models import (
    Balance,
    ClassDate,
    Line,
    Membership,
    Order,
    ProductRow,
    Shop,
    Upload,
    VariantRow,
    WaitlistEntry,
)
from models.database import db, rows_changed, transaction
from models.states import IN_CHECKOUT, BalanceState
from rules.actors import COMMAND_LINE, Actor
from rules.catalogue import Catalogue
from rules.catalogue_change import Change, plan
from rules.errors import Invalid, NotFound, NotSetUp, invalid
from rules.language import gettext, spoken
from rules.money import show
from services import timeline
from services.catalogue import rows, schedule
from services.context import context, read_stamp, stamp


def current() -> Catalogue:
    if (catalogue := current_if_any()) is None:
        raise NotSetUp(gettext("This shop has nothing on sale yet."))
    return catalogue


def current_if_any() -> Catalogue | None:
    """The cached catalogue, in the current language, or None if the shop is not set up.

    Once in each request or job, one statement checks that the cache has the latest edition.
    """
    if "catalogue" not in g and (latest := _latest()):
        g.catalogue = latest
        if then := g.pop("when_catalogue_is_read", None):
            then(latest)
    found: Catalogue | None = g.get("catalogue")
    return found and found.in_language(spoken())


def as_last_read() -> Catalogue | None:
    """The cached catalogue, unchecked. A caller that builds on it must then compare `current`."""
    cached = context().catalogue
    return cached[1].in_language(spoken()) if cached else None


def when_read(then: Callable[[Catalogue], None]) -> None:
    """Call `then` when this request first checks the catalogue, before anything else uses it."""
    g.when_catalogue_is_read = then


def take_as_checked(edition: str | None) -> None:
    """Spare `current` its statement, since another in this request has read the edition."""
    if (cached := context().catalogue) and cached[0] == edition:
        g.setdefault("catalogue", cached[1])


def look_again() -> None:
    """Have the next use of the catalogue or the accounts check again that it is current."""
    g.pop("catalogue", None)
    g.pop("stamp", None)


def _latest() -> Catalogue | None:
    edition = stamp().edition
    while edition:
        cached = context().catalogue
        if cached and cached[0] == edition:
            return cached[1]
        # The edition is read again, in case an edit landed while the catalogue was being read.
        context().catalogue = (edition, rows.read_catalogue())
        edition = read_stamp().edition
    return None


def shop_id() -> str | None:
    return db.session.scalar(sa.select(Shop.public_id))


def apply(
    document: Mapping[str, Any],
    actor: Actor = COMMAND_LINE,
    what: str = "Loaded a catalogue file",
    *,
    then: Callable[[], None] = lambda: None,
) -> Change:
    """Create or update what the document names: all of it, or on any problem none.

    `then` runs in the same transaction.
    """
    with transaction():
        shop = db.session.scalar(sa.select(Shop).with_for_update())
        before = rows.read_catalogue() if shop else None
        change = plan(document, before)
        if shop and shop.currency != change.catalogue.currency:
            _require_no_gift_money(shop.currency)
        rows.write_shop(shop or Shop(id=1, public_id=secrets.token_hex(8)), change.catalogue)
        rows.write_regions(change.catalogue)
        schedule.write(
            change, rows.write_products(change.catalogue), before.products if before else {}
        )
        timeline.note(actor, what)
        then()
    look_again()
    return change


def _require_no_gift_money(currency: str) -> None:
    """A gift card pays only in its own currency, so its holder could never spend it."""
    on_cards = sa.select(sa.func.sum(Balance.balance))
    if left := db.session.scalar(on_cards.filter_by(currency=currency, state=BalanceState.OPEN)):
        raise invalid(
            "shop.currency",
            f"gift cards have {show(int(left), currency)} on them, which could not be spent; void "
            "them first, and issue others in the new currency",
        )
    has_a_card = sa.or_(Order.gift_amount > 0, Order.lines.any(gives="gift_card"))
    if db.session.scalar(sa.select(sa.exists().where(Order.state.in_(IN_CHECKOUT), has_a_card))):
        raise invalid(
            "shop.currency",
            "a gift card is being bought or spent in an unpaid order; wait until that has ended",
        )


def product_row(slug: str) -> ProductRow:
    if (row := db.session.scalar(sa.select(ProductRow).where(ProductRow.slug == slug))) is None:
        raise NotFound("There is no such product.")
    return row


def why_not_deletable(slug: str) -> str | None:
    """Why this product cannot be deleted, if it cannot."""
    its_id = sa.select(ProductRow.id).filter_by(slug=slug).scalar_subquery()
    its_dates = sa.select(ClassDate.id).where(ClassDate.product_id == its_id)
    uses = sa.or_(
        sa.exists().where(Line.product_id == its_id),
        *(sa.exists().where(model.date_id.in_(its_dates)) for model in (WaitlistEntry, Upload)),
    )
    if db.session.scalar(sa.select(uses)):
        return "It has orders, a waitlist or an import. Take it off sale instead."
    others = sa.select(ProductRow.name, ProductRow.classes, ProductRow.contains)
    for name, classes, contains in db.session.execute(others):
        if slug in (*classes, *contains):
            return f"{name} {'is good for' if classes else 'contains'} it."
    sold = sa.select(sa.cast(Line.terms, sa.Text)).where(Line.gives.in_(["credits", "membership"]))
    if any(slug in json.loads(terms)["classes"] for terms in db.session.scalars(sold.distinct())):
        return "A pack or a membership that was ordered is good for it. Take it off sale instead."
    for column in (Membership.chosen_plan, Membership.announced_plan):
        for coming in db.session.scalars(sa.select(column).where(column.is_not(None))):
            if coming and slug in (coming.product, *coming.classes, *coming.contains):
                return "A member's next plan has it. Take it off sale instead."
    return None


def delete(product: ProductRow, actor: Actor) -> None:
    """Call it inside `changing_the_shop`, after deleting the rows of the product's files."""
    db.session.refresh(product, with_for_update=True)  # so that no order for it can begin
    if reason := why_not_deletable(product.slug):
        raise Invalid(f"{product.name} cannot be deleted. {reason}")
    timeline.note(actor, f"Deleted the product {product.name}")
    for model in (ClassDate, VariantRow):
        rows_changed(sa.delete(model).where(model.product_id == product.id))
    rows_changed(sa.delete(ProductRow).where(ProductRow.id == product.id))


@contextmanager
def changing_the_shop() -> Iterator[tuple[Shop, Catalogue]]:
    """A transaction, with the shop's row locked and the catalogue as it stands."""
    current()
    with transaction():
        shop = db.session.scalars(sa.select(Shop).with_for_update()).one()
        yield shop, rows.read_catalogue()
        new_edition()


def new_edition() -> None:
    """Needs a transaction. Makes every process read the catalogue again."""
    rows_changed(sa.update(Shop).values(edition=secrets.token_hex(8)))
    look_again()
