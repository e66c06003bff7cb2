"""The running app's settings, its accounts, its way to Stripe, and what it keeps in memory."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa
from flask import Flask, current_app, g

from gateways import clock, sealing
from gateways.stripe_connection import StripeConnection
from gateways.stripe_gateway import StripeGateway
from gateways.visitors import CountryLookup
from models import Shop, StaffMember
from models.database import db, in_transaction
from models.last_seen import mark, of_key_refused
from rules.accounts import NAMES, Accounts
from rules.catalogue import Catalogue
from rules.errors import NoStripeKey, NotSetUp
from rules.language import gettext
from rules.permissions import Ability
from settings import ServerSettings, Settings

if TYPE_CHECKING:
    from gateways.bucket import Bucket


@dataclass
class Context:
    settings: Settings
    countries: CountryLookup
    # The catalogue as last read, with the edition that it was read at.
    catalogue: tuple[str, Catalogue] | None = None

    # The cache of blueprints/memo.py: (catalogue, what else it was made from, value).
    rendered: dict[str, tuple[object, object, Any]] = field(default_factory=dict)
    # (day, country, whether it has a discount, mark)
    unsaved_visits: set[tuple[date, str, bool, int]] = field(default_factory=set)
    # When this process last wrote each of the times in `last_seen`.
    last_noted: dict[str, datetime] = field(default_factory=dict)

    # The accounts as last read, with what the shop's row then held.
    accounts: tuple[tuple[str | None, bool], Accounts] | None = None
    stripe: tuple[str, StripeGateway] | None = None
    bucket: "Bucket | None" = None


class ShopStamp(NamedTuple):
    """The few columns that tell a process whether its cached catalogue and accounts are current."""

    edition: str | None = None
    sealed_accounts: str | None = None
    has_live_key: bool = False
    has_sale_readers: bool = False  # read here, so that a sale needs no statement to ask


_STAMP = sa.select(
    Shop.edition,
    Shop.sealed_accounts,
    Shop.has_live_key,
    sa.exists().where(StaffMember.wants_sale_mail),
)
_SEALED_FOR = "accounts"


def install(app: Flask, given: Settings) -> None:
    app.extensions["holdfirst"] = Context(given, CountryLookup(given.geoip_file))


def context() -> Context:
    found: Context = current_app.extensions["holdfirst"]
    return found


def settings() -> ServerSettings:
    return context().settings


def stamp() -> ShopStamp:
    """Read once in a request or a job, so that Stripe's mode cannot change in the middle of one."""
    if "stamp" not in g:
        g.stamp = read_stamp()
    found: ShopStamp = g.stamp
    return found


def read_stamp() -> ShopStamp:
    return ShopStamp(*db.session.connection().execute(_STAMP).first() or ())


def accounts() -> Accounts:
    sealed, is_live = stamp().sealed_accounts, stamp().has_live_key
    known = context().accounts
    if known is None or known[0] != (sealed, is_live):
        merged = Accounts.merged(
            context().settings.accounts(), unsealed_accounts(sealed), stored_live=is_live
        )
        known = context().accounts = (sealed, is_live), merged
    return known[1]


def accounts_as_last_read() -> Accounts | None:
    """They may be stale, so nothing is decided by them."""
    return known[1] if (known := context().accounts) else None


def resealed_accounts(sealed: str | None, changes: Mapping[str, str]) -> str:
    """Each has its own seal, so one that cannot be read is kept for when its key is put back."""
    seals = {
        name: _seals_in(sealed)[name]
        if value is None
        else sealing.seal(json.dumps({name: value}), _shop_key(), _SEALED_FOR)
        for name, value in (unsealed_accounts(sealed) | dict(changes)).items()
    }
    return json.dumps(seals)


def unsealed_accounts(sealed: str | None) -> dict[str, str | None]:
    """None stands for a value that was sealed with another key than this machine's."""
    found: dict[str, str | None] = {}
    for name, seal in _seals_in(sealed).items():
        text = sealing.unseal(seal, _shop_key(), _SEALED_FOR)
        if name in (values := json.loads(text) if text else {name: None}):
            found[name] = values[name]
    return found


def _seals_in(sealed: str | None) -> dict[str, str]:
    if sealed and not sealed.startswith("{"):  # an older row has one seal for them all
        return dict.fromkeys(NAMES, sealed)
    return dict(json.loads(sealed or "{}"))


def _shop_key() -> str:
    return str(current_app.config["SECRET_KEY"])


def require_for_selling() -> None:
    if not (settings().public_url and accounts().has_stripe):
        raise NotSetUp(gettext("This shop cannot take payments yet."))


def stripe() -> StripeGateway:
    if in_transaction():
        raise RuntimeError("Stripe is never called inside a transaction.")
    try:
        require_for_selling()
    except NotSetUp as error:
        raise NoStripeKey(*error.args) from None
    key, known = accounts().stripe_secret_key or "", context().stripe
    if known is None or known[0] != key:
        known = context().stripe = key, stripe_with(key, _note_refusal)
    return known[1]


def stripe_with(key: str, on_key_refused: Callable[[Ability], None]) -> StripeGateway:
    given = settings()
    connection = StripeConnection(
        key,
        given.stripe_api_base,
        given.stripe_timeout_seconds,
        given.stripe_retries,
        on_key_refused,
    )
    return StripeGateway(connection)


def _note_refusal(ability: Ability) -> None:
    mark(of_key_refused(ability), clock.now())


def webhook_url() -> str:
    return absolute_url("/webhooks/stripe")


def absolute_url(path: str) -> str:
    """It uses the public URL, and never the Host header, which the visitor controls."""
    return (settings().public_url or "") + path
