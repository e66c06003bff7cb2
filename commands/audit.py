import time

import click

from commands.shop import in_shop
from rules.wording import count
from services.upkeep import audit_stripe, order_concerns
from services.upkeep.audit import Breach, breaches

# Stripe knows of a payment a moment before we do, so a difference counts only if it lasts.
_SECOND_LOOK_SECONDS = 5


@click.command()
@click.option("--stripe", is_flag=True, help="Also compare every payment with Stripe's record.")
def audit(stripe: bool) -> None:
    """Check that the shop's records are consistent.

    It checks promises such as that no date is oversold and no money is kept without a sale. It
    prints each breach, and exits with 1 if there is any.
    """
    with in_shop():
        found = breaches() + (_lasting_differences() if stripe else [])
        for concern in order_concerns.find():
            order = f"order {concern.order.public_id}: " if concern.order else ""
            click.echo(f"For staff: {order}{concern.text}")
    for breach in found:
        click.echo(f"Breach of {breach}")
    if found:
        raise click.ClickException(f"The audit found {count(len(found), 'fault')}.")
    click.echo("Every promise holds" + (", here and at Stripe." if stripe else "."))


def _lasting_differences() -> list[Breach]:
    if not (first := audit_stripe.breaches()):
        return []
    time.sleep(_SECOND_LOOK_SECONDS)
    return [breach for breach in audit_stripe.breaches() if breach in first]
