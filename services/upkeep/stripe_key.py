"""What Stripe has refused to let the shop's key do. The gateway records each refusal."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from gateways import clock
from models.last_seen import of_key_refused
from rules.errors import KeyRefused, UpstreamError
from rules.permissions import Ability
from services import last_seen
from services.catalogue import catalogue
from services.context import settings, stripe

_BETWEEN_CHECKS = timedelta(minutes=5)


def refusals(last: Mapping[str, datetime]) -> dict[Ability, datetime]:
    """When each ability was last refused. `last` is from `last_seen.times()`."""
    return {each: last[name] for each in Ability if (name := of_key_refused(each)) in last}


def needed() -> list[Ability]:
    shop = catalogue.current_if_any()
    renews = shop and shop.has_memberships
    if_used = {Ability.KEEP_CARDS: renews, Ability.WORK_OUT_TAX: renews and settings().stripe_tax}
    return [each for each in Ability if if_used.get(each, True)]


def lacking(abilities: Iterable[Ability]) -> list[Ability]:
    """Ask Stripe which of these the key lacks, and forget earlier refusals of the others."""
    found = []
    for ability in abilities:
        try:
            stripe().set_up.check_key(ability)
        except KeyRefused as error:
            found.append(error.ability)
            if error.ability is ability:  # if not, the refusal is recorded under another ability
                continue
        last_seen.forget(of_key_refused(ability))
    return list(dict.fromkeys(found))


def check_again() -> None:
    """Retry what was refused, so that the notice goes by itself once the key is mended."""
    rested = clock.now() - _BETWEEN_CHECKS
    with suppress(UpstreamError):
        lacking(each for each, at in refusals(last_seen.times()).items() if at <= rested)
