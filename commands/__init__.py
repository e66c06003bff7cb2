"""The command line: parse arguments, call a service, print the outcome."""

from typing import Any

import click
from sqlalchemy.exc import OperationalError

from commands import api_key, audit, catalogue, demo, imports, serve, staff, upkeep
from gateways import logs
from models.database import reason_for
from rules.errors import ShopError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Whatever can be expected to go wrong ends in one message, not a traceback."""
        try:
            return super().invoke(ctx)
        except (ShopError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except OperationalError as error:
            raise click.ClickException(
                f"The database cannot be used: {reason_for(error)}"
            ) from None


@click.group(
    cls=_Commands,
    commands=[
        api_key.api_key,
        audit.audit,
        catalogue.catalogue,
        demo.demo,
        serve.serve,
        serve.worker,
        staff.staff,
        staff.setup_link,
        upkeep.doctor,
        upkeep.backup,
        upkeep.list_backups,
        upkeep.restore,
        upkeep.bucket_group,
        imports.import_group,
    ],
)
def holdfirst() -> None:
    """A shop for digital products and class seats, on Stripe Checkout."""
    logs.start(requests=click.get_current_context().invoked_subcommand != "demo")
