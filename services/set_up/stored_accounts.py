"""Save what an owner gives in the browser, encrypted, where every machine reads it."""

from collections.abc import Callable, Mapping

from models import Job, Shop
from models.states import JobState
from rules.actors import Actor
from rules.errors import Invalid
from services import jobs, timeline
from services.catalogue import catalogue
from services.context import accounts, resealed_accounts, stamp
from settings import PREFIX


def refuse_if_fixed(name: str) -> None:
    if name in accounts().fixed:
        raise Invalid(f"The server sets {PREFIX}{name.upper()}, so it can be changed only there.")


def save(
    values: Mapping[str, str],
    actor: Actor,
    what: str,
    then: Callable[[Shop], None] = lambda _: None,
) -> None:
    """`then` runs in the same transaction."""
    began_with = stamp().sealed_accounts
    with catalogue.changing_the_shop() as (shop, _):
        # Otherwise two owners could each delete the webhook endpoint that the other has just made.
        if shop.sealed_accounts != began_with:
            raise Invalid("Someone else has just changed the set-up, so nothing is saved.")
        shop.sealed_accounts = resealed_accounts(began_with, values)
        timeline.note(actor, what)
        jobs.retry_now(Job.state == JobState.WAITING, Job.error.is_not(None))
        then(shop)
