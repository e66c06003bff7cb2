"""The running app's settings, its way to Stripe, and what it keeps in memory."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any

from flask import Flask, current_app

from gateways import clock
from gateways.stripe_gateway import StripeGateway
from gateways.visitors import CountryLookup
from models.database import in_transaction
from models.last_seen import mark, of_key_refused
from rules.catalogue import Catalogue
from settings import Settings


@dataclass
class Context:
    settings: Settings
    countries: CountryLookup
    # The catalogue as last read, with the edition that it was read at.
    catalogue: tuple[str, Catalogue] | None = None

    # Pieces of pages, each after the catalogue and whatever else it was made from.
    rendered: dict[str, tuple[object, object, Any]] = field(default_factory=dict)
    # (day, country, whether it has a discount, mark)
    unsaved_visits: set[tuple[date, str, bool, int]] = field(default_factory=set)
    # When this process last wrote each of the times in `last_seen`.
    last_noted: dict[str, datetime] = field(default_factory=dict)

    @cached_property
    def stripe(self) -> StripeGateway:
        given = self.settings
        given.require_for_selling()
        assert given.stripe_secret_key
        return StripeGateway(
            given.stripe_secret_key.get_secret_value(),
            given.stripe_api_base,
            given.stripe_timeout_seconds,
            given.stripe_retries,
            on_key_refused=lambda ability: mark(of_key_refused(ability), clock.now()),
        )


def install(app: Flask, given: Settings) -> None:
    app.extensions["holdfirst"] = Context(given, CountryLookup(given.geoip_file))


def context() -> Context:
    found: Context = current_app.extensions["holdfirst"]
    return found


def settings() -> Settings:
    return context().settings


def stripe() -> StripeGateway:
    if in_transaction():
        raise RuntimeError("Stripe is never called inside a transaction.")
    return context().stripe


def absolute_url(path: str) -> str:
    """Never built from the Host header, which the visitor controls."""
    return (settings().public_url or "") + path
