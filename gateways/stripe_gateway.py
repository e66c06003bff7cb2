"""Every call to Stripe. Set-up and `doctor --sale` make each one: a new call joins them too."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus

import requests
import stripe
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from gateways import stripe_payloads as payloads
from gateways.stripe_gate import MOST_WAITING, Gate
from rules.checkout_request import ORDER_KEY
from rules.errors import Invalid, KeyRefused, ThinEvent, UpstreamRefused, UpstreamUnreachable
from rules.periods import Period
from rules.permissions import Ability
from rules.stripe_facts import (
    EVENTS,
    Calculation,
    CardPage,
    DisputeFact,
    Event,
    Intent,
    MembershipCopy,
    NewSession,
    Page,
    PayoutFact,
    Reading,
    RefundFact,
    TransactionFact,
)
from rules.tax import StripeTax

if TYPE_CHECKING:  # its index of every parameter would cost each worker 1.5 MB
    from stripe.params import DisputeListParams

log = logging.getLogger(__name__)

stripe.enable_telemetry = False

_gate = Gate()

_WITH_PAYMENT = ["payment_intent.latest_charge"]
_WITH_CHARGE = ["latest_charge"]
_FULL_PAGE = 100
_THIN = "v2.core.event"
# Stripe replays a stored 500 for its key. After this many, the key is given up for the next.
_SERVER_ERRORS_PER_KEY = 2
_NO_SUCH_PAGE, _NO_SUCH_PAYMENT = "cs_holdfirst_permission_check", "pi_holdfirst_permission_check"
_NO_SUCH_CUSTOMER, _NO_SUCH_CARD = "cus_holdfirst_permission_check", "pm_holdfirst_permission_check"
_TRIAL = "A trial by holdfirst doctor --sale"
_TRIAL_ADDRESS: Any = {"country": "GB", "postal_code": "SW1A 1AA"}


@contextmanager
def _unless_gone() -> Iterator[None]:
    """It was deleted at Stripe, or it belongs to test mode."""
    try:
        yield
    except UpstreamRefused as error:
        if error.code != "resource_missing":
            raise


def _keyed(action: str, subject: str, server_errors: int) -> stripe.RequestOptions:
    number = server_errors // _SERVER_ERRORS_PER_KEY
    return {"idempotency_key": f"holdfirst-{action}-{subject}" + (f"-{number}" if number else "")}


def _between(period: Period) -> dict[str, int]:
    return {"gte": int(period.start.timestamp()), "lte": int(period.end.timestamp())}


class StripeGateway:
    def __init__(
        self,
        secret_key: str,
        api_base: str,
        timeout: float,
        retries: int,
        on_key_refused: Callable[[Ability], None],
    ) -> None:
        # The SDK would keep connections for each thread, and few of a worker's many are warm.
        connections = requests.Session()
        # It would also search the whole environment for a proxy on every call.
        connections.proxies, connections.trust_env = get_environ_proxies(api_base), False
        connections.mount(api_base, HTTPAdapter(pool_maxsize=MOST_WAITING))
        self._client = stripe.StripeClient(
            secret_key,
            base_addresses={"api": api_base},
            max_network_retries=retries,
            http_client=stripe.RequestsClient(timeout=timeout, session=connections),
        )
        self._api = self._client.v1
        self._on_key_refused = on_key_refused

    @contextmanager
    def _call(self, needs: Ability | None) -> Iterator[None]:
        """Wait for a turn, and turn the SDK's errors into ours. None marks an optional call."""
        try:
            with _gate.passing():
                yield
        except stripe.APIConnectionError:
            log.warning("Stripe did not answer")
            raise UpstreamUnreachable from None
        except stripe.StripeError as error:
            # `error.code` is None for a 409 or a 429. Stripe's message can quote a buyer or a key.
            code, param = (getattr(error.error, name, None) for name in ("code", "param"))
            status, said = error.http_status or 500, error.user_message or ""
            log.warning(
                "Stripe answered %s: code=%s param=%s request=%s",
                *(status, code, param, error.request_id),
            )
            if lacking := {401: Ability.ANYTHING, 403: needs}.get(status):
                self._on_key_refused(lacking)
                raise KeyRefused(status, lacking, said) from None
            raise UpstreamRefused(status, code, said) from None

    def _send(self, needs: Ability, method: str, path: str, **params: Any) -> dict[str, Any]:
        """For the calls of every sale. The SDK's typed objects would be a tenth of its CPU."""
        with self._call(needs):
            answer = self._client.raw_request(method, f"/v1/{path}", **params)
        return dict(answer.data)

    def create_session(self, body: dict[str, Any], key: str) -> NewSession:
        made = self._send(
            Ability.OPEN_PAGES, "post", "checkout/sessions", **body, idempotency_key=key
        )
        methods = tuple(made["payment_method_types"])
        return NewSession(made["id"], made["url"] or "", methods, made["amount_total"] or 0)

    def read_session(self, session_id: str) -> Reading:
        path = f"checkout/sessions/{quote_plus(session_id)}"
        return payloads.reading_from(
            self._send(Ability.READ_PAYMENTS, "get", path, expand=_WITH_PAYMENT)
        )

    def expire_session(self, session_id: str) -> None:
        with self._call(Ability.OPEN_PAGES):
            self._api.checkout.sessions.expire(session_id)

    def read_intent(self, intent_id: str) -> Intent:
        with self._call(Ability.READ_PAYMENTS):
            intent = self._api.payment_intents.retrieve(intent_id, {"expand": _WITH_CHARGE})
        return payloads.intent_from(intent.to_dict())

    def capture(self, intent_id: str, server_errors: int) -> Intent:
        path = f"payment_intents/{quote_plus(intent_id)}/capture"
        key = _keyed("capture", intent_id, server_errors)
        return payloads.intent_from(
            self._send(Ability.CAPTURE, "post", path, expand=_WITH_CHARGE, **key)
        )

    def cancel(self, intent_id: str, server_errors: int) -> Intent:
        options = _keyed("cancel", intent_id, server_errors)
        with self._call(Ability.CAPTURE):
            intent = self._api.payment_intents.cancel(intent_id, {"expand": _WITH_CHARGE}, options)
        return payloads.intent_from(intent.to_dict())

    def refund(self, intent_id: str, amount: int, our_id: str, server_errors: int) -> RefundFact:
        with self._call(Ability.REFUND):
            refund = self._api.refunds.create(
                {
                    "payment_intent": intent_id,
                    "amount": amount,
                    "metadata": {payloads.REFUND_KEY: our_id},
                },
                _keyed("refund", f"{our_id}-{amount}", server_errors),
            )
        return payloads.refund_from(refund.to_dict())

    def refunds(self, intent_id: str) -> list[RefundFact]:
        with self._call(Ability.REFUND):
            found = self._api.refunds.list({"payment_intent": intent_id, "limit": _FULL_PAGE})
            return [payloads.refund_from(refund.to_dict()) for refund in found.auto_paging_iter()]

    def disputes(self, intent_id: str | None) -> list[DisputeFact]:
        """Oldest first. With no payment named, it pages through the whole account's."""
        params: DisputeListParams = {"limit": _FULL_PAGE}
        if intent_id:
            params["payment_intent"] = intent_id
        with self._call(Ability.READ_DISPUTES):
            found = self._api.disputes.list(params).auto_paging_iter()
            return [payloads.dispute_from(dispute.to_dict()) for dispute in found][::-1]

    def intents_of(self, shop_id: str) -> list[Intent]:
        """Every payment that this shop's pages have led to. It pages through the whole account."""
        with self._call(Ability.READ_PAYMENTS):
            found = self._api.payment_intents.list(
                {"limit": _FULL_PAGE, "expand": ["data.latest_charge"]}
            )
            intents = (intent.to_dict() for intent in found.auto_paging_iter())
            ours = (each for each in intents if payloads.shop_of(each) == shop_id)
            return [payloads.intent_from(each) for each in ours]

    def authorise_saved_card(self, body: dict[str, Any], key: str) -> Intent:
        """A decline raises UpstreamRefused, and leaves a payment in the customer's list."""
        request = body | {"expand": _WITH_CHARGE, "idempotency_key": key}
        return payloads.intent_from(
            self._send(Ability.CAPTURE, "post", "payment_intents", **request)
        )

    def latest_intents_of(self, customer: str) -> list[Intent]:
        """Newest first. Unlike Stripe's search, a list never lags."""
        asked = {"customer": customer, "limit": _FULL_PAGE, "expand": ["data.latest_charge"]}
        found = self._send(Ability.READ_PAYMENTS, "get", "payment_intents", **asked)
        return [payloads.intent_from(each) for each in found["data"]]

    def read_copy(self, customer: str) -> MembershipCopy | None:
        """None if Stripe no longer has that customer."""
        with _unless_gone():
            found = self._send(Ability.KEEP_CARDS, "get", f"customers/{quote_plus(customer)}")
            return None if found.get("deleted") else payloads.copy_from(found)
        return None

    def write_copy(self, customer: str, copy: MembershipCopy, email: str) -> None:
        path = f"customers/{quote_plus(customer)}"
        with _unless_gone():
            self._send(
                Ability.KEEP_CARDS, "post", path, metadata=payloads.metadata_of(copy), email=email
            )

    def read_card_page(self, session_id: str) -> CardPage:
        path, expand = (
            f"checkout/sessions/{quote_plus(session_id)}",
            ["setup_intent.payment_method"],
        )
        with _unless_gone():
            return payloads.card_page_from(
                self._send(Ability.KEEP_CARDS, "get", path, expand=expand)
            )
        return CardPage(None, None, None)

    def detach_card(self, card: str) -> None:
        try:
            with _unless_gone():
                self._send(Ability.KEEP_CARDS, "post", f"payment_methods/{quote_plus(card)}/detach")
        except UpstreamRefused as error:
            if error.status != 400:  # which is Stripe's answer for a card that is not attached
                raise

    def calculate_tax(self, body: dict[str, Any]) -> Calculation:
        made = self._send(Ability.WORK_OUT_TAX, "post", "tax/calculations", **body)
        return payloads.calculation_from(made)

    def tax_of(self, session_id: str) -> StripeTax:
        """A page has no more lines than fit in one answer."""
        path = f"checkout/sessions/{quote_plus(session_id)}/line_items"
        asked = {"limit": _FULL_PAGE, "expand": ["data.taxes"]}
        return payloads.tax_from(self._send(Ability.READ_PAYMENTS, "get", path, **asked)["data"])

    def page_of_refunds(self, made: Period, after: str | None) -> Page[RefundFact]:
        found = self._page(Ability.REFUND, "refunds", after, created=_between(made))
        return payloads.page_from(found, payloads.refund_from)

    def page_of_disputes(self, made: Period, after: str | None) -> Page[DisputeFact]:
        found = self._page(Ability.READ_DISPUTES, "disputes", after, created=_between(made))
        return payloads.page_from(found, payloads.dispute_from)

    def page_of_payouts(self, made: Period, after: str | None) -> Page[PayoutFact]:
        found = self._page(Ability.READ_BALANCE, "payouts", after, created=_between(made))
        return payloads.page_from(found, payloads.payout_from)

    def page_of_transactions(
        self, shop_id: str, of: Period | str, after: str | None
    ) -> Page[TransactionFact]:
        """Of a period, or of the payout with that id."""
        which = {"payout": of} if isinstance(of, str) else {"created": _between(of)}
        found = self._page(
            Ability.READ_BALANCE, "balance_transactions", after, expand=["data.source"], **which
        )
        return payloads.page_from(found, partial(payloads.transaction_from, shop_id))

    def _page(self, needs: Ability, path: str, after: str | None, **params: Any) -> dict[str, Any]:
        rest = {"starting_after": after} if after else {}
        return self._send(needs, "get", path, limit=_FULL_PAGE, **rest, **params)

    @contextmanager
    def test_customer(self) -> Iterator[str]:
        with self._call(Ability.KEEP_CARDS):
            made = self._api.customers.create({"description": _TRIAL, "address": _TRIAL_ADDRESS})
        try:
            yield made.id
        finally:
            with self._call(Ability.KEEP_CARDS):
                self._api.customers.delete(made.id)

    def authorise_test_card(
        self, card: str, amount: int, currency: str, label: str, saved_for: str | None = None
    ) -> str:
        """No call can pay a page, so a trial sale authorises without one. Returns the payment."""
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
        return str(self._send(Ability.CAPTURE, "post", "payment_intents", **body)["id"])

    def check_key(self, ability: Ability) -> None:
        """Raises KeyRefused. A write names an object that does not exist, so nothing moves."""
        api = self._api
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
            with self._call(tried):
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
        with self._call(None):
            endpoints = self._api.webhook_endpoints.list({"limit": _FULL_PAGE}).auto_paging_iter()
            return [each for each in endpoints if each.url == url]

    def create_endpoint(self, url: str) -> tuple[str, str]:
        """Its id, and its signing secret, which Stripe gives only now."""
        body: Any = {
            "url": url,
            "enabled_events": sorted(EVENTS),
            "api_version": stripe.api_version,
            "description": "Made by Holdfirst",
        }
        with self._call(None):
            made = self._api.webhook_endpoints.create(body)
        return made.id, made.secret or ""

    def delete_endpoint(self, endpoint_id: str) -> None:
        with _unless_gone(), self._call(None):
            self._api.webhook_endpoints.delete(endpoint_id)

    def takes_charges(self) -> bool | None:
        """Whether Stripe has let the account take real payments. None if the key may not ask."""
        try:
            with self._call(None):
                return self._api.accounts.retrieve_current().charges_enabled
        except UpstreamRefused as error:
            if error.status != 403:
                raise
        return None

    def sends_thin_events_to(self, url: str) -> bool:
        with self._call(None):
            found = self._client.v2.core.event_destinations.list(
                {"include": ["webhook_endpoint.url"]}
            )
            return any(
                (each.event_payload, each.status) == ("thin", "enabled")
                and each.webhook_endpoint is not None
                and each.webhook_endpoint.url == url
                for each in found.auto_paging_iter()
            )


def verified_event(payload: bytes, signature: str, secret: str) -> Event:
    signed, event = False, None
    with suppress(stripe.SignatureVerificationError, ValueError, TypeError):
        age = stripe.Webhook.DEFAULT_TOLERANCE
        signed = stripe.WebhookSignature.verify_header(payload, signature, secret, age)
        event = json.loads(payload)
    if isinstance(event, dict) and event.get("object") != _THIN:
        return payloads.event_from(event)
    # A thin endpoint has a secret of its own, which the shop may or may not have been given.
    if f'"{_THIN}"'.encode() in payload:
        raise ThinEvent(signed=signed)
    raise Invalid("This is not an event signed with the webhook's secret.")
