"""Replace the table of price levels."""

from dataclasses import replace

from gateways import sheet_reader
from rules import price_levels, world_bank
from rules.actors import Actor
from rules.catalogue import Catalogue
from rules.countries import COUNTRIES, in_sentence
from rules.errors import Invalid
from rules.price_levels import Levels
from services import timeline
from services.catalogue import catalogue


def read(download: bytes) -> Levels:
    return world_bank.levels_in(sheet_reader.read_sheets(world_bank.unpacked(download)).values())


def consequences(levels: Levels, shop: Catalogue) -> list[str]:
    """Each country whose factor they would change. Raises if they cannot be used."""
    newest, ours = map(price_levels.newest_year, (levels, shop.levels))
    if newest < ours:
        raise Invalid(f"Its figures end in {newest}, and the shop has those of {ours}.")
    if shop.parity and shop.parity.home not in price_levels.recent(levels):
        raise Invalid(f"It has no recent figure for {in_sentence(shop.parity.home)}, your home.")
    after = replace(shop, levels=levels)
    return [
        f"{name}: from {old:.2f} to {new:.2f}"
        for code, name in COUNTRIES.items()
        if (old := shop.region_for(code).factor) != (new := after.region_for(code).factor)
    ]


def use(levels: Levels, actor: Actor) -> list[str]:
    with catalogue.changing_the_shop() as (row, shop):
        changes = consequences(levels, shop)
        row.price_levels = price_levels.as_csv(levels)
        timeline.note(actor, f"Loaded price levels up to {price_levels.newest_year(levels)}")
    return changes
