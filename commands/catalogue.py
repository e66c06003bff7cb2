from typing import BinaryIO

import click

from commands.shop import in_shop
from rules import small_prices
from rules.catalogue_file import LARGEST_FILE, parse_toml
from rules.errors import Invalid
from rules.wording import count
from services.catalogue.catalogue import apply


@click.group()
def catalogue() -> None:
    """What the shop sells, and where at what price."""


@catalogue.command()
@click.argument("file", type=click.File("rb"))
def load(file: BinaryIO) -> None:
    """Create or update the shop, regions, products and dates from a TOML file."""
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
    if change.left_alone:
        click.echo(f"Not in the file, and left as they were: {', '.join(change.left_alone)}.")
    for warning in small_prices.warnings(shop).values():
        click.echo(f"Warning: {warning}")
