import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import click

from commands.shop import in_shop
from gateways.sheet_reader import read_sheets
from rules.actors import COMMAND_LINE
from rules.booking_columns import ColumnsUnclear, find_table
from rules.errors import Invalid, ShopError
from rules.sheets import LARGEST_MEGABYTES
from services.catalogue import dates
from services.imports import imports

_LONG = 2000  # rows


@click.group("import")
def import_group() -> None:
    """Bring in data from another system."""


@import_group.command()
@click.argument("file", type=click.File("rb"))
@click.option("--date", "ref", required=True, metavar="REF", help="The date that they are for.")
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and change nothing.")
def bookings(file: BinaryIO, ref: str, dry_run: bool) -> None:
    """Import one date's bookings and arrivals from CSV or XLSX. No email goes out."""
    with in_shop():
        try:
            table = find_table(read_sheets(file.read(LARGEST_MEGABYTES * 1_000_000 + 1)))
            with _bar("Reading", len(table.rows)) as progress:
                planned = imports.plan(dates.get(ref), table, progress=progress)
            _describe(planned)
            planned.require_room()
            if not dry_run:
                with _bar("Saving", len(planned.bookings)) as progress:
                    planned = imports.carry_out(planned, COMMAND_LINE, progress)
        except ShopError as error:
            hint = " Rename the columns, or choose them in the dashboard." * isinstance(
                error, ColumnsUnclear
            )
            raise Invalid(f"Nothing was imported. {error}{hint}") from None
    click.echo(f"{'Would import' if dry_run else 'Imported'} {planned.summary}.")


def _describe(planned: imports.Plan) -> None:
    click.echo(f"Read as {planned.source}.")
    if planned.unused_columns:
        click.echo(f"Columns not used: {', '.join(planned.unused_columns)}.")
    for number, why in planned.skipped:
        click.echo(f"Row {number} is skipped: {why}.")
    for number, note in planned.notes:
        click.echo(f"Row {number}: {note}.")


@contextmanager
def _bar(label: str, rows: int) -> Iterator[imports.Progress]:
    with click.progressbar(length=100, label=label, file=sys.stderr, hidden=rows < _LONG) as bar:
        yield lambda share: bar.update(int(share * 100) - bar.pos)
