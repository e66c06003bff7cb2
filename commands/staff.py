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
    """Add a staff member, or reset their sign-in."""


@staff.command()
@click.argument("email")
@click.option("--role", type=click.Choice([role.value for role in Role]), required=True)
@click.option("--password-stdin", is_flag=True, help="Read their password from standard input.")
def add(email: str, role: str, password_stdin: bool) -> None:
    """Add a staff member.

    Without --password-stdin, it prints a link on which they choose a password.
    """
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
    """Clear a staff member's password and two-step sign-in.

    It prints a link on which they choose a new password.
    """
    with in_shop():
        if (member := team.by_email(email)) is None:
            raise NotFound(f"{email} is not on the staff.")
        team.start_over(member, COMMAND_LINE)
        click.echo(f"Choose a password at {team.password_link(member)}")


@click.command()
def setup_link() -> None:
    """Print the link that creates a new shop's first owner."""
    with in_shop():
        settings().require_address()
        if link := first_owner.link():
            click.echo(link)
        else:
            click.echo("This shop has an owner already, so it has no set-up link.", err=True)
