"""The calls to Stripe that only set-up, the doctor and the trial sale make."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import stripe

from gateways.stripe_connection import FULL_PAGE, StripeConnection, ignoring_missing
from rules.checkout_request import ORDER_KEY
from rules.errors import UpstreamRefused
from rules.permissions import Ability
from rules.stripe_facts import (
    EVENTS,
)

_NO_SUCH_PAGE, _NO_SUCH_PAYMENT = "cs_holdfirst_permission_check", "pi_holdfirst_permission_check"
_NO_SUCH_CUSTOMER, _NO_SUCH_CARD = "cus_holdfirst_permission_check", "pm_holdfirst_permission_check"
_TRIAL = "A trial by holdfirst doctor --sale"
_TRIAL_ADDRESS: Any = {"country": "GB", "postal_code": "SW1A 1AA"}


class StripeSetUp:
    def __init__(self, connection: StripeConnection) -> None:
        self._stripe = connection

    @contextmanager
    def test_customer(self) -> Iterator[str]:
        with self._stripe.calling(Ability.KEEP_CARDS):
            made = self._stripe.api.customers.create(
                {"description": _TRIAL, "address": _TRIAL_ADDRESS}
            )
        try:
            yield made.id
        finally:
            with self._stripe.calling(Ability.KEEP_CARDS):
                self._stripe.api.customers.delete(made.id)

    def authorise_test_card(
        self, card: str, amount: int, currency: str, label: str, saved_for: str | None = None
    ) -> str:
        """Returns the payment's id. It has no payment page, since the API cannot pay one."""
        body = {
            "amount": amount,
            "currency": currency.lower(),
            "payment_method": card,
            "allowed_payment_method_types": ["card"],
            "capture_method": "manual",
            "confirm": True,
            "description": _TRIAL,
            "metadata": {ORDER_KEY: label},
            **({"customer": saved_for, "setup_future_usage": "off_session"} if saved_for else {}),
        }
        return str(self._stripe.send(Ability.CAPTURE, "post", "payment_intents", **body)["id"])

    def check_key(self, ability: Ability) -> None:
        """Raises KeyRefused. Each write names an object that does not exist, so changes nothing."""
        api = self._stripe.api
        no_tax: Any = {
            "currency": "usd",
            "customer": _NO_SUCH_CUSTOMER,
            "line_items": [{"amount": 100, "reference": "check"}],
        }
        calls: dict[Ability, list[Callable[[], object]]] = {
            Ability.OPEN_PAGES: [lambda: api.checkout.sessions.expire(_NO_SUCH_PAGE)],
            Ability.READ_PAYMENTS: [
                lambda: api.checkout.sessions.list({"limit": 1}),
                lambda: api.payment_intents.list({"limit": 1}),
                lambda: api.charges.list({"limit": 1}),
            ],
            Ability.CAPTURE: [lambda: api.payment_intents.capture(_NO_SUCH_PAYMENT)],
            Ability.REFUND: [lambda: api.refunds.create({"payment_intent": _NO_SUCH_PAYMENT})],
            Ability.READ_DISPUTES: [lambda: api.disputes.list({"limit": 1})],
            Ability.READ_BALANCE: [
                lambda: api.balance_transactions.list({"limit": 1, "expand": ["data.source"]}),
                lambda: api.payouts.list({"limit": 1}),
            ],
            Ability.KEEP_CARDS: [
                lambda: api.customers.update(_NO_SUCH_CUSTOMER),
                lambda: api.payment_methods.detach(_NO_SUCH_CARD),
                lambda: api.setup_intents.list({"limit": 1}),
            ],
            Ability.WORK_OUT_TAX: [lambda: api.tax.calculations.create(no_tax)],
        }
        tried = Ability.OPEN_PAGES if ability is Ability.ANYTHING else ability
        for call in calls[tried]:
            with self._stripe.calling(tried):
                try:
                    call()
                except stripe.InvalidRequestError as error:
                    if error.code != "resource_missing" and error.http_status != 404:
                        raise

    def events_sent_to(self, url: str) -> set[str] | None:
        ours = [each for each in self._endpoints_at(url) if each.status == "enabled"]
        return {event for each in ours for event in each.enabled_events} if ours else None

    def endpoints_at(self, url: str) -> list[str]:
        return [each.id for each in self._endpoints_at(url)]

    def _endpoints_at(self, url: str) -> "list[stripe.WebhookEndpoint]":
        with self._stripe.calling(None):
            endpoints = self._stripe.api.webhook_endpoints.list(
                {"limit": FULL_PAGE}
            ).auto_paging_iter()
            return [each for each in endpoints if each.url == url]

    def create_endpoint(self, url: str) -> tuple[str, str]:
        """Returns its id and its signing secret, which Stripe never shows again."""
        body: Any = {
            "url": url,
            "enabled_events": sorted(EVENTS),
            "api_version": stripe.api_version,
            "description": "Made by Holdfirst",
        }
        with self._stripe.calling(None):
            made = self._stripe.api.webhook_endpoints.create(body)
        return made.id, made.secret or ""

    def delete_endpoint(self, endpoint_id: str) -> None:
        with ignoring_missing(), self._stripe.calling(None):
            self._stripe.api.webhook_endpoints.delete(endpoint_id)

    def takes_charges(self) -> bool | None:
        """Whether Stripe has let the account take real payments. None if the key may not ask."""
        try:
            with self._stripe.calling(None):
                return self._stripe.api.accounts.retrieve_current().charges_enabled
        except UpstreamRefused as error:
            if error.status != 403:
                raise
        return None

    def sends_thin_events_to(self, url: str) -> bool:
        with self._stripe.calling(None):
            found = self._stripe.client.v2.core.event_destinations.list(
                {"include": ["webhook_endpoint.url"]}
            )
            return any(
                (each.event_payload, each.status) == ("thin", "enabled")
                and each.webhook_endpoint is not None
                and each.webhook_endpoint.url == url
                for each in found.auto_paging_iter()
            )
