"""Connect the shop to Stripe: check a key, make its webhook endpoint, and save both."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from gateways.stripe_gateway import StripeGateway
from models import Payment, Shop
from models.database import db
from models.last_seen import of_key_refused
from rules.accounts import STRIPE_KEY, WEBHOOK_SECRET, is_live_key
from rules.actors import Actor
from rules.errors import Invalid, KeyRefused, ShopError, UpstreamError, UpstreamRefused, invalid
from rules.permissions import CANNOT_CHARGE, PERMISSIONS, Ability
from services import last_seen
from services.context import accounts, stripe_with, webhook_url
from services.set_up import stored_accounts
from services.upkeep import modes, stripe_key


def connect(key: str, signing_secret: str, actor: Actor) -> None:
    """The key must be for the shop's present mode. If it is empty, the environment's is used."""
    if key:
        stored_accounts.refuse_if_fixed(STRIPE_KEY)
    elif STRIPE_KEY in accounts().fixed:
        stored_accounts.refuse_if_fixed(WEBHOOK_SECRET)
        key = accounts().stripe_secret_key or ""
    if is_live_key(key) and not accounts().live:
        raise invalid("key", "This is a live key. Begin with a test key, or give it under Go live.")
    if accounts().live and not is_live_key(key):
        raise invalid("key", "This is a test key. The shop is live, so it needs a live one.")
    if not is_live_key(key) and modes.has_taken_real_money():
        raise invalid(
            "key",
            "This shop has taken real money, so test cards must not buy in it. Give its live key "
            "under Go live.",
        )
    check_and_save(key, signing_secret, actor, "Connected the shop to Stripe", _forget_the_trial)


def _forget_the_trial(shop: Shop) -> None:
    shop.trial_findings = None


def check_and_save(
    key: str, signing_secret: str, actor: Actor, what: str, then: Callable[[Shop], None]
) -> None:
    """If it fails, the shop goes on with the key and the endpoint that it had."""
    gateway = stripe_with(key, on_key_refused=lambda _: None)

    def also(shop: Shop) -> None:
        shop.has_live_key = is_live_key(key)
        then(shop)

    with _in_stripes_words():
        _require_permissions(gateway)
        if is_live_key(key):
            _require_fit_for_real_money(gateway)
        with _endpoint(gateway, signing_secret) as secret:
            given = {STRIPE_KEY: key, WEBHOOK_SECRET: secret}
            ours = {name: value for name, value in given.items() if name not in accounts().fixed}
            stored_accounts.save(ours, actor, what, also)
    last_seen.forget(last_seen.THIN_WEBHOOK, *map(of_key_refused, Ability))


@contextmanager
def _in_stripes_words() -> Iterator[None]:
    try:
        yield
    except UpstreamRefused as error:
        raise Invalid(f"Nothing is saved. Stripe answered {error.status}: {error.said}") from None


def _require_permissions(gateway: StripeGateway) -> None:
    lacking = []
    for ability in stripe_key.needed():
        try:
            gateway.set_up.check_key(ability)
        except KeyRefused as error:
            if error.ability is Ability.ANYTHING:
                raise invalid("key", "Stripe does not know this key. Copy it again.") from None
            lacking.append(PERMISSIONS[ability])
    if lacking:
        raise invalid(
            "key",
            f"In Stripe's dashboard, give this key {'; '.join(lacking)}. Then send the form again.",
        )


def _require_fit_for_real_money(gateway: StripeGateway) -> None:
    if gateway.set_up.takes_charges() is False:
        raise invalid("key", CANNOT_CHARGE)
    paid = sa.select(Payment.intent_id).where(modes.IS_REAL_MONEY)
    if latest := db.session.scalar(paid.order_by(Payment.id.desc()).limit(1)):
        try:
            gateway.read_intent(latest)
        except UpstreamRefused as error:
            if error.code != "resource_missing":
                raise
            raise invalid(
                "key",
                "This key is of another Stripe account. With it, the shop could not finish or "
                "refund the payments that it has taken.",
            ) from None


@contextmanager
def _endpoint(gateway: StripeGateway, signing_secret: str) -> Iterator[str]:
    """Yields the endpoint's signing secret.

    Older endpoints are deleted only if the block succeeds, and the new one if it fails.
    """
    if signing_secret or WEBHOOK_SECRET in accounts().fixed:
        yield signing_secret
        return
    try:
        replaced = gateway.set_up.endpoints_at(webhook_url())
        made, secret = gateway.set_up.create_endpoint(webhook_url())
    except UpstreamRefused as error:
        if error.status != 403:
            raise
        raise invalid(
            "key",
            "In Stripe's dashboard, give this key write access to Webhook Endpoints. Or make the "
            "endpoint yourself, and give its signing secret below.",
        ) from None
    try:
        yield secret
    except ShopError:
        delete_endpoints(gateway, [made])
        raise
    delete_endpoints(gateway, replaced)


def delete_endpoints(gateway: StripeGateway, endpoint_ids: Iterable[str]) -> None:
    """A failure is ignored: the shop refuses that endpoint's events, and Stripe turns it off."""
    with suppress(UpstreamError):
        for each in endpoint_ids:
            gateway.set_up.delete_endpoint(each)
