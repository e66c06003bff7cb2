"""What a new currency or time zone does to the rest of the catalogue."""

from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from models import NurtureStep
from models.database import db
from rules.catalogue import Catalogue
from rules.catalogue_entries import entry_of_product, entry_of_region
from rules.money import NO_DECIMALS, show, to_major
from rules.wording import count
from services.catalogue import catalogue, dates
from services.classes import notices

Document = dict[str, Any]


def plan(entry: dict[str, Any], *, keep_clock_times: bool) -> tuple[Document, list[str]]:
    """The catalogue file that gives the shop this entry, and its consequences in words."""
    document: Document = {"shop": entry, "regions": {}, "products": {}}
    shop, consequences = catalogue.current_if_any(), []
    if shop and entry["currency"] != shop.currency:
        consequences += _restate_prices(document, shop, entry["currency"])
    if shop and entry["timezone"] != shop.timezone.key:
        consequences += _restate_dates(
            document, shop, ZoneInfo(entry["timezone"]), keep_clock_times
        )
    return document, consequences


def _restate_prices(document: Document, shop: Catalogue, currency: str) -> list[str]:
    """Prices keep their numbers. A region in the shop's old currency follows it to the new one."""
    said = []
    for slug, product in shop.products.items():
        document["products"][slug] = entry_of_product(shop, product)
    if first := next(iter(shop.products.values()), None):
        said.append(
            f"Prices keep their numbers, and are not converted. {first.name} goes from "
            f"{show(first.price, shop.currency)} to {to_major(first.price, shop.currency)} "
            f"{currency}. Orders and codes stay in their own currencies."
        )
    fixed_amounts = sa.select(NurtureStep.subject).filter_by(currency=shop.currency)
    said += (
        f"The nurture step “{subject}” takes an amount off in {shop.currency}, so its codes will "
        f"not work on prices in {currency}. Correct that next."
        for subject in db.session.scalars(fixed_amounts.order_by(NurtureStep.id))
    )
    for slug, region in shop.regions.items():
        entry = document["regions"][slug] = entry_of_region(shop, region)
        if region.currency in (shop.currency, currency):
            entry |= {"currency": currency, "rate": None}
            if region.currency != currency:
                entry["round_to"] = None if currency in NO_DECIMALS else entry["round_to"]
            said.append(f"{region.name} is priced in {currency}, with no rate.")
        elif not region.follows_ecb:
            said.append(
                f"{region.name} keeps its rate, which now means {region.rate} {region.currency} "
                f"for 1 {currency}. Correct that next."
            )
    return said


def _restate_dates(
    document: Document, shop: Catalogue, zone: ZoneInfo, keep_clock_times: bool
) -> list[str]:
    shifted = [
        date
        for date in dates.to_come()
        if date.starts_at.astimezone(zone).utcoffset()
        != date.starts_at.astimezone(shop.timezone).utcoffset()
    ]
    if not shifted:
        return []
    first, number = shifted[0], count(len(shifted), "date")
    example = f"{first.product.name} on {shop.when(first.starts_at)}"
    if not keep_clock_times:
        becomes = f"{first.starts_at.astimezone(zone):%H:%M %Z}"
        return [f"The time on the clock changes for {number}. {example} will show as {becomes}."]
    for date in shifted:
        slug = date.product.slug
        local = date.starts_at.astimezone(shop.timezone)
        product = document["products"].setdefault(slug, entry_of_product(shop, shop.products[slug]))
        product.setdefault("dates", []).append(
            {"ref": date.ref, "starts": local.replace(tzinfo=None), "capacity": date.capacity}
        )
    becomes = f"{first.starts_at.astimezone(shop.timezone).replace(tzinfo=zone):%H:%M %Z}"
    return [
        f"The time on the clock stays for {number}, so the moment moves. {example} will be at "
        f"{becomes}.",
        *notices.who_is_emailed(shifted, of_new_time=True),
    ]
