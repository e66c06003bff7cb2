"""The command line: parse arguments, call a service, print the outcome."""

from typing import Any

import click
from sqlalchemy.exc import OperationalError

from commands import serve
from gateways import logs
from models.database import reason_for
from rules.errors import ShopError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        for command in _other_commands():
            self.add_command(command)
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        is_known = cmd_name in self.commands or cmd_name in self.list_commands(ctx)
        return self.commands[cmd_name] if is_known else None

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


def _other_commands() -> list[click.Command]:
    """They are loaded only when asked for, or they would stay in every worker's memory."""
    from commands import api_key, audit, catalogue, demo, imports, staff, upkeep

    return [
        api_key.api_key,
        audit.audit,
        catalogue.catalogue,
        demo.demo,
        staff.staff,
        staff.setup_link,
        upkeep.doctor,
        upkeep.backup,
        upkeep.list_backups,
        upkeep.restore,
        upkeep.bucket_group,
        imports.import_group,
    ]


@click.group(cls=_Commands, commands=[serve.serve, serve.worker])
def holdfirst() -> None:
    """A shop for digital products and class seats, on Stripe Checkout."""
    logs.start(requests=click.get_current_context().invoked_subcommand != "demo")
