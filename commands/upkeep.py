from contextlib import suppress
from itertools import chain
from pathlib import Path

import click

from commands.shop import in_shop
from rules.errors import BucketError
from rules.wording import count, listed
from services.catalogue import inventory
from services.storage import storage, stores
from services.upkeep import backups, kept_backups, nightly, trial_sale
from services.upkeep.doctor import examine


@click.command()
@click.option(
    "--sale", is_flag=True, help="Also make trial payments at Stripe. This needs a test key."
)
def doctor(sale: bool) -> None:
    """Check the installation, and say how to fix each fault."""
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
    """Back the shop up into one zip file.

    FILE gets the database, the uploaded files and the secret key, so keep it private. The shop
    can keep running meanwhile.
    """
    with in_shop():
        backups.back_up(file)
        _warn_of_missing_files()
    click.echo(f"The shop is backed up in {file}.")


@click.command("backups")
def list_backups() -> None:
    """List the nightly backups, oldest first."""
    with in_shop():
        places = [
            f"{store}{kept_backups.BACKUPS}/{name}"
            for store in stores.readable()
            for name in kept_backups.names_in(store)
        ]
    click.echo("\n".join(places) or "There is no nightly backup yet.", err=not places)


@click.command()
@click.argument("file", required=False)
@click.option(
    "--from-bucket",
    is_flag=True,
    help="Restore the bucket's newest backup, or the one there that FILE names.",
)
def restore(file: str | None, from_bucket: bool) -> None:
    """Restore a backup into an empty shop.

    A backup of SQLite can also be restored into PostgreSQL.
    """
    if not (file or from_bucket):
        raise click.UsageError("Give a FILE, or --from-bucket.")
    with in_shop():
        if from_bucket:
            file = backups.restore_from_bucket(file and file.rpartition("/")[2])
        else:
            backups.restore(Path(str(file)))
        click.echo(f"The shop is restored from {file}. If it is running, restart it now.")
        _warn_of_missing_files()
        _warn_of_the_claim()


@click.group("bucket")
def bucket_group() -> None:
    """Manage the bucket that holds files and backups."""


@bucket_group.command()
def move() -> None:
    """Move the uploaded files from the data folder to the bucket.

    The shop can keep running meanwhile. It is safe to stop this and run it again.
    """
    moved = 0
    with in_shop():
        for moved, size in enumerate(storage.move_to_bucket(), 1):
            click.echo(f"Moved file {moved}, of {size / 1_000_000:,.1f} MB.")
        if not nightly.status().is_in_bucket:
            nightly.bring_forward()
    click.echo(f"The bucket has {count(moved, 'more file')}, and none is left in the data folder.")


@bucket_group.command()
@click.confirmation_option(
    prompt="This shop will then delete old backups and unused files from the bucket, and any other "
    "shop that uses the bucket will no longer be able to write to it. Go on?"
)
def claim() -> None:
    """Let this shop write to the bucket, in place of any other.

    Run it after a restore, once the shop that made the backup has stopped for good.
    """
    with in_shop():
        stores.claim()
        nightly.bring_forward()
    click.echo("The bucket now belongs to this shop.")


def _warn_of_missing_files() -> None:
    with suppress(BucketError):  # the work is done, and `doctor` reports on the bucket
        if missing := inventory.missing():
            click.echo(f"Files of {listed(missing)} are missing.", err=True)


def _warn_of_the_claim() -> None:
    try:
        if bucket := stores.bucket():
            stores.check_claim(bucket)
    except BucketError as error:
        click.echo(error, err=True)
