"""Turn the database's rows into a Catalogue, and a Catalogue back into rows."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from gateways import clock
from models import (
    NurtureStep,
    ProductRow,
    RegionRow,
    Shop,
    VariantRow,
)
from models.database import db
from rules import exchange, owner_translations, price_levels
from rules.catalogue import Catalogue
from rules.catalogue_file import ECB
from rules.exchange import Rates
from rules.price_levels import Levels
from rules.products import Product, Variant
from rules.regions import Region

_PRODUCTS = sa.select(ProductRow).options(selectinload(ProductRow.variants))
_PRODUCT_COLUMNS = Product.__dataclass_fields__.keys() - {"variants"}
_VARIANT_COLUMNS = Variant.__dataclass_fields__.keys() - {"row_id"}


def read_catalogue() -> Catalogue:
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
    """The price levels that the owner loaded, unless this release has newer ones."""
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


def write_shop(shop: Shop, catalogue: Catalogue) -> None:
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


def write_regions(catalogue: Catalogue) -> None:
    rows = {row.slug: row for row in db.session.scalars(sa.select(RegionRow))}
    for region in catalogue.regions.values():
        row = rows.get(region.slug) or RegionRow(slug=region.slug)
        row.name, row.currency = region.name, region.currency
        row.countries, row.local_methods = list(region.countries), list(region.local_methods)
        row.rate, row.factor = ECB if region.follows_ecb else str(region.rate), str(region.factor)
        row.can_be_chosen = region.can_be_chosen
        row.step, row.round_to = region.step, region.round_to
        db.session.add(row)


def write_products(catalogue: Catalogue) -> dict[str, ProductRow]:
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
