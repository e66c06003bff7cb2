import sys

import click

from commands.shop import in_shop
from models.access import Role
from rules.actors import COMMAND_LINE
from rules.emails import clean_email
from rules.errors import Invalid, NotFound
from services.context import settings
from services.set_up import first_owner
from services.staff import team


@click.group()
def staff() -> None:
    """People who can sign in to the dashboard or the door."""


@staff.command()
@click.argument("email")
@click.option("--role", type=click.Choice([role.value for role in Role]), required=True)
@click.option("--password-stdin", is_flag=True, help="Read their password from standard input.")
def add(email: str, role: str, password_stdin: bool) -> None:
    """Add a staff member. With no password, print a link on which they choose one."""
    try:
        email = clean_email(email)
    except ValueError as error:
        raise Invalid(str(error)) from None
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    with in_shop():
        member = team.add(email, Role(role), COMMAND_LINE, password=password)
        click.echo(
            f"{email} can sign in."
            if password
            else f"Choose a password at {team.password_link(member)}"
        )


@staff.command()
@click.argument("email")
def reset(email: str) -> None:
    """Clear someone's password and two-step sign-in, and print a link on which they start again."""
    with in_shop():
        if (member := team.by_email(email)) is None:
            raise NotFound(f"{email} is not on the staff.")
        team.start_over(member, COMMAND_LINE)
        click.echo(f"Choose a password at {team.password_link(member)}")


@click.command()
def setup_link() -> None:
    """Print the one-time link on which a new shop is set up, if it has no owner yet."""
    with in_shop():
        settings().require_address()
        if link := first_owner.link():
            click.echo(link)
        else:
            click.echo("This shop has an owner already, so it has no set-up link.", err=True)
