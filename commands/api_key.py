import click

from commands.shop import in_shop
from services.staff import api_keys


@click.group("api-key")
def api_key() -> None:
    """Make keys for the API."""


@api_key.command()
@click.argument("name")
def create(name: str) -> None:
    """Make an API key, and print it.

    NAME is what the dashboard calls the key. The key itself cannot be shown again.
    """
    with in_shop():
        click.echo(api_keys.create(name))
