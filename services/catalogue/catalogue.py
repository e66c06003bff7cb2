"""Read the catalogue, and change it."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from flask import g
from sqlalchemy.orm import selectinload

from gateways import clock
from models import (
    Balance,
    ClassDate,
    Line,
    Membership,
    NurtureStep,
    ProductRow,
    RegionRow,
    Shop,
    Upload,
    VariantRow,
    WaitlistEntry,
)
from models.database import db, rows_changed, transaction
from models.states import BalanceState
from rules import exchange, owner_translations, price_levels
from rules.actors import COMMAND_LINE, Actor
from rules.catalogue import Catalogue
from rules.catalogue_change import Change, plan
from rules.catalogue_file import ECB
from rules.errors import Invalid, NotFound, NotSetUp, invalid
from rules.exchange import Rates
from rules.language import gettext, spoken
from rules.money import show
from rules.price_levels import Levels
from rules.products import Product, Variant
from rules.regions import Region
from services import timeline
from services.catalogue import schedule
from services.context import context, read_stamp, stamp

_PRODUCTS = sa.select(ProductRow).options(selectinload(ProductRow.variants))
_PRODUCT_COLUMNS = Product.__dataclass_fields__.keys() - {"variants"}
_VARIANT_COLUMNS = Variant.__dataclass_fields__.keys() - {"row_id"}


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
        context().catalogue = (edition, _read())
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
        before = _read() if shop else None
        change = plan(document, before)
        if shop and shop.currency != change.catalogue.currency:
            _require_no_gift_money(shop.currency)
        _write_shop(shop or Shop(id=1, public_id=secrets.token_hex(8)), change.catalogue)
        _write_regions(change.catalogue)
        schedule.write(change, _write_products(change.catalogue), before.products if before else {})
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


def product_row(slug: str) -> ProductRow:
    if (row := db.session.scalar(sa.select(ProductRow).where(ProductRow.slug == slug))) is None:
        raise NotFound("There is no such product.")
    return row


def what_keeps(slug: str) -> str | None:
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
    if reason := what_keeps(product.slug):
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
        yield shop, _read()
        new_edition()


def new_edition() -> None:
    """Needs a transaction. Makes every process read the catalogue again."""
    rows_changed(sa.update(Shop).values(edition=secrets.token_hex(8)))
    look_again()


def _read() -> Catalogue:
    def rows(query: sa.Select[Any]) -> list[Any]:
        return list(db.session.scalars(query.execution_options(populate_existing=True)))

    [shop] = rows(sa.select(Shop))
    rates = shop.rates or exchange.bundled().for_shop_in(shop.currency)
    regions = [_region(row, rates) for row in rows(sa.select(RegionRow).order_by(RegionRow.id))]
    products = map(_product, rows(_PRODUCTS.order_by(ProductRow.position)))
    found = Catalogue(
        name=shop.name,
        shop_id=shop.public_id,
        country=shop.country,
        seller=shop.seller,
        cancel_hours=shop.cancel_hours,
        cancel_gives=shop.cancel_gives,
        tax_rate=shop.tax_rate,
        sends_offers=bool(db.session.scalar(sa.select(NurtureStep.id).limit(1))),
        currency=shop.currency,
        timezone=ZoneInfo(shop.timezone),
        local_methods=tuple(shop.local_methods),
        regions={region.slug: region for region in regions},
        products={product.slug: product for product in products},
        rates=rates,
        levels=_levels(shop),
        parity=shop.parity,
        brand=shop.brand,
        pages={page.slug: page for page in shop.pages},
        download_consent=shop.download_consent,
        language=shop.language,
        languages=shop.languages,
    )
    return replace(found, translations=owner_translations.texts_in(shop.translations, found))


def _levels(shop: Shop) -> Levels:
    """The owner's, until a release brings newer ones."""
    own = [price_levels.from_csv(shop.price_levels)] if shop.price_levels else []
    return max([*own, price_levels.bundled()], key=price_levels.newest_year)


def _region(row: RegionRow, rates: Rates) -> Region:
    return Region(
        slug=row.slug,
        name=row.name,
        currency=row.currency,
        round_to=row.round_to,
        countries=tuple(row.countries),
        rate=rates.in_use[row.currency] if row.rate == ECB else Decimal(row.rate),
        follows_ecb=row.rate == ECB,
        factor=Decimal(row.factor),
        step=row.step,
        can_be_chosen=row.can_be_chosen,
        local_methods=tuple(row.local_methods),
    )


def _product(row: ProductRow) -> Product:
    variants = (Variant(**_values(each, _VARIANT_COLUMNS), row_id=each.id) for each in row.variants)
    return Product(**_values(row, _PRODUCT_COLUMNS), variants=tuple(variants))


def _values(source: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _copy(source: object, names: Iterable[str], row: ProductRow | VariantRow) -> None:
    for name, value in _values(source, names).items():
        setattr(row, name, value)


def _write_shop(shop: Shop, catalogue: Catalogue) -> None:
    shop.edition = secrets.token_hex(8)
    shop.name, shop.currency = catalogue.name, catalogue.currency
    shop.timezone, shop.local_methods = catalogue.timezone.key, list(catalogue.local_methods)
    shop.seller, shop.tax_rate = catalogue.seller, catalogue.tax_rate
    shop.cancel_hours, shop.cancel_gives = catalogue.cancel_hours, catalogue.cancel_gives
    shop.country, shop.parity = catalogue.country, catalogue.parity
    shop.brand, shop.pages = catalogue.brand, list(catalogue.pages.values())
    shop.download_consent = catalogue.download_consent
    shop.language, shop.languages = catalogue.language, list(catalogue.languages)
    shop.translations = owner_translations.to_store(catalogue, shop.translations or {})
    if catalogue.follows_ecb or shop.rates:  # they are kept, in case parity is turned on again
        shop.rates = catalogue.rates
    if not catalogue.follows_ecb:
        shop.rates_due_at = shop.rates_problem = None
    elif shop.rates_due_at is None:
        shop.rates_due_at = clock.now()
    db.session.add(shop)


def _write_regions(catalogue: Catalogue) -> None:
    rows = {row.slug: row for row in db.session.scalars(sa.select(RegionRow))}
    for region in catalogue.regions.values():
        row = rows.get(region.slug) or RegionRow(slug=region.slug)
        row.name, row.currency = region.name, region.currency
        row.countries, row.local_methods = list(region.countries), list(region.local_methods)
        row.rate, row.factor = ECB if region.follows_ecb else str(region.rate), str(region.factor)
        row.can_be_chosen = region.can_be_chosen
        row.step, row.round_to = region.step, region.round_to
        db.session.add(row)


def _write_products(catalogue: Catalogue) -> dict[str, ProductRow]:
    rows = {row.slug: row for row in db.session.scalars(_PRODUCTS)}
    for position, product in enumerate(catalogue.products.values()):
        row = rows.setdefault(product.slug, ProductRow())
        _copy(product, _PRODUCT_COLUMNS, row)
        row.position = position
        saved = {each.slug: each for each in row.variants}
        for variant in product.variants:
            if variant.slug not in saved:
                row.variants.append(saved.setdefault(variant.slug, VariantRow()))
            _copy(variant, _VARIANT_COLUMNS, saved[variant.slug])
        db.session.add(row)
    return rows
