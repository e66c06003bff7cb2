"""Every call to Stripe."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import stripe
from stripe.params import DisputeListParams
from stripe.params.checkout import SessionCreateParams

from gateways import stripe_payloads as payloads
from gateways.stripe_gate import Gate
from rules.errors import Invalid, UpstreamRefused, UpstreamUnreachable
from rules.stripe_facts import DisputeFact, Event, Intent, NewPage, Reading, RefundFact

log = logging.getLogger(__name__)

stripe.enable_telemetry = False

_gate = Gate()

_WITH_PAYMENT = ["payment_intent.latest_charge"]
_WITH_CHARGE = ["latest_charge"]
_FULL_PAGE = 100
# Stripe replays a stored 500 for its key. After this many, the key is given up for the next.
_SERVER_ERRORS_PER_KEY = 2


@contextmanager
def _call() -> Iterator[None]:
    """Wait for a turn, and turn the SDK's errors into ours."""
    try:
        with _gate.passing():
            yield
    except stripe.APIConnectionError:
        log.warning("Stripe did not answer")
        raise UpstreamUnreachable from None
    except stripe.StripeError as error:
        # `error.code` is None for a 409 or a 429. Stripe's message can quote a buyer or a key.
        code, param = (getattr(error.error, name, None) for name in ("code", "param"))
        log.warning(
            "Stripe answered %s: code=%s param=%s request=%s",
            *(error.http_status, code, param, error.request_id),
        )
        raise UpstreamRefused(error.http_status or 500, code) from None


def _keyed(action: str, subject: str, server_errors: int) -> stripe.RequestOptions:
    number = server_errors // _SERVER_ERRORS_PER_KEY
    return {"idempotency_key": f"holdfirst-{action}-{subject}" + (f"-{number}" if number else "")}


class StripeGateway:
    def __init__(self, secret_key: str, api_base: str, timeout: float, retries: int) -> None:
        self._api = stripe.StripeClient(
            secret_key,
            base_addresses={"api": api_base},
            max_network_retries=retries,
            http_client=stripe.RequestsClient(timeout=timeout),
        ).v1

    @_call()
    def create_page(self, body: dict[str, Any], key: str) -> NewPage:
        params = cast(SessionCreateParams, body)
        session = self._api.checkout.sessions.create(params, {"idempotency_key": key})
        return NewPage(session.id, session.url or "", tuple(session.payment_method_types))

    @_call()
    def read_page(self, session_id: str) -> Reading:
        session = self._api.checkout.sessions.retrieve(session_id, {"expand": _WITH_PAYMENT})
        return payloads.reading_from(session.to_dict())

    @_call()
    def expire_page(self, session_id: str) -> None:
        self._api.checkout.sessions.expire(session_id)

    @_call()
    def read_intent(self, intent_id: str) -> Intent:
        intent = self._api.payment_intents.retrieve(intent_id, {"expand": _WITH_CHARGE})
        return payloads.intent_from(intent.to_dict())

    @_call()
    def capture(self, intent_id: str, server_errors: int) -> Intent:
        options = _keyed("capture", intent_id, server_errors)
        intent = self._api.payment_intents.capture(intent_id, {"expand": _WITH_CHARGE}, options)
        return payloads.intent_from(intent.to_dict())

    @_call()
    def cancel(self, intent_id: str, server_errors: int) -> Intent:
        options = _keyed("cancel", intent_id, server_errors)
        intent = self._api.payment_intents.cancel(intent_id, {"expand": _WITH_CHARGE}, options)
        return payloads.intent_from(intent.to_dict())

    @_call()
    def refund(self, intent_id: str, amount: int, our_id: str, server_errors: int) -> RefundFact:
        refund = self._api.refunds.create(
            {
                "payment_intent": intent_id,
                "amount": amount,
                "metadata": {payloads.REFUND_KEY: our_id},
            },
            _keyed("refund", f"{our_id}-{amount}", server_errors),
        )
        return payloads.refund_from(refund.to_dict())

    @_call()
    def refunds(self, intent_id: str) -> list[RefundFact]:
        found = self._api.refunds.list({"payment_intent": intent_id, "limit": _FULL_PAGE})
        return [payloads.refund_from(refund.to_dict()) for refund in found.auto_paging_iter()]

    @_call()
    def intents_of(self, shop_id: str) -> list[Intent]:
        """Every payment that this shop's pages have led to. It pages through the whole account."""
        found = self._api.payment_intents.list(
            {"limit": _FULL_PAGE, "expand": ["data.latest_charge"]}
        )
        intents = (intent.to_dict() for intent in found.auto_paging_iter())
        return [payloads.intent_from(each) for each in intents if payloads.shop_of(each) == shop_id]

    @_call()
    def check_key(self) -> None:
        self._api.checkout.sessions.list({"limit": 1})

    @_call()
    def events_sent_to(self, url: str) -> set[str] | None:
        endpoints = self._api.webhook_endpoints.list({"limit": _FULL_PAGE}).auto_paging_iter()
        ours = [each for each in endpoints if each.url == url and each.status == "enabled"]
        return {event for each in ours for event in each.enabled_events} if ours else None

    @_call()
    def disputes(self, intent_id: str | None) -> list[DisputeFact]:
        """Oldest first. With no payment named, it pages through the whole account's."""
        params: DisputeListParams = {"limit": _FULL_PAGE}
        if intent_id:
            params["payment_intent"] = intent_id
        found = self._api.disputes.list(params).auto_paging_iter()
        return [payloads.dispute_from(dispute.to_dict()) for dispute in found][::-1]


def verified_event(payload: bytes, signature: str, secret: str) -> Event:
    try:
        event = stripe.Webhook.construct_event(payload, signature, secret)
    except (stripe.SignatureVerificationError, ValueError, TypeError, AttributeError):
        raise Invalid("This is not an event signed with the webhook's secret.") from None
    return payloads.event_from(event.to_dict())
