from pathlib import Path
from typing import BinaryIO

import click

from commands.shop import in_shop
from rules import price_levels, small_prices, world_bank
from rules.actors import COMMAND_LINE
from rules.catalogue_file import LARGEST_FILE, parse_toml
from rules.errors import Invalid
from rules.wording import count
from services.catalogue import levels
from services.catalogue.catalogue import apply, current


@click.group()
def catalogue() -> None:
    """Load products and prices from files."""


@catalogue.command()
@click.argument("file", type=click.File("rb"))
def load(file: BinaryIO) -> None:
    """Create or update the catalogue from a TOML file.

    Products, regions, pages and dates that FILE leaves out stay as they are. If anything in it is
    wrong, nothing is loaded.
    """
    with in_shop():
        try:
            change = apply(parse_toml(file.read(LARGEST_FILE + 1)))
        except Invalid as error:
            raise Invalid(f"Nothing was loaded from {file.name}.\n{error}") from None
    shop = change.catalogue
    click.echo(
        f"{shop.name} has {count(len(shop.regions), 'region')} and "
        f"{count(len(shop.products), 'product')}. Loaded {count(len(change.dates), 'date')}."
    )
    if shop.parity and shop.parity.enabled:
        countries = count(len(shop.parity_regions), "country", "countries")
        click.echo(f"Parity gives {countries} a lower price.")
    if change.left_alone:
        click.echo(f"Not in the file, and left as they were: {', '.join(change.left_alone)}.")
    if change.withdrawn:
        click.echo(f"Taken off sale: {', '.join(change.withdrawn)}.")
    for warning in small_prices.warnings(shop).values():
        click.echo(f"Warning: {warning}")


@catalogue.command("price-levels")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option(
    "--write",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save them in this CSV file, and leave the shop alone.",
)
def load_price_levels(file: BinaryIO, dry_run: bool, write: Path | None) -> None:
    """Load newer price levels for parity prices.

    FILE is the World Bank's download of the series PA.NUS.PRVT.PLI.
    """
    try:
        table = levels.read(file.read(world_bank.LARGEST_FILE + 1))
        changes = [] if write else _use_levels(table, dry_run=dry_run)
    except Invalid as error:
        raise Invalid(f"Nothing was loaded from {file.name}. {error}") from None
    click.echo(f"The file has {len(table)} countries, up to {price_levels.newest_year(table)}.")
    if write is None:
        click.echo(f"{count(len(changes), 'factor')} {'would change' if dry_run else 'changed'}.")
        for change in changes:
            click.echo(change)
    elif not dry_run:
        write.write_text(price_levels.as_csv(table))


def _use_levels(table: price_levels.Levels, *, dry_run: bool) -> list[str]:
    with in_shop():
        return levels.consequences(table, current()) if dry_run else levels.use(table, COMMAND_LINE)
