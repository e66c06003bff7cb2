from itertools import chain
from pathlib import Path

import click

from commands.shop import in_shop
from services.upkeep import backups, trial_sale
from services.upkeep.doctor import examine


@click.command()
@click.option("--sale", is_flag=True, help="Also try a sale at Stripe. It needs a test key.")
def doctor(sale: bool) -> None:
    """Check the set-up, and say how to mend what is wrong."""
    faults = []
    with in_shop():
        if sale:
            trial_sale.require_test_key()
        for name, finding in chain(examine().items(), trial_sale.run() if sale else ()):
            click.echo(f"{finding.level:6} {name}: {finding.text}")
            if finding.level == "fault":
                faults.append(name)
    if faults:
        raise click.ClickException(f"To mend: {', '.join(faults)}.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database and files into FILE, while the shop runs."""
    with in_shop():
        backups.back_up(file)
    click.echo(f"The shop is backed up in {file}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Bring a backup into an empty shop. One of SQLite can go into PostgreSQL."""
    with in_shop():
        backups.restore(file)
    click.echo("The shop is restored.")
