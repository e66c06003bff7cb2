"""The shop's calls to Stripe. Add any new one to `doctor --sale`, which tries them all."""

import json
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus

import stripe

from gateways import stripe_payloads as payloads
from gateways.stripe_connection import FULL_PAGE, StripeConnection, ignoring_missing
from gateways.stripe_set_up import StripeSetUp
from rules.errors import Invalid, ThinEvent, UpstreamRefused
from rules.periods import Period
from rules.permissions import Ability
from rules.stripe_facts import (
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

_WITH_PAYMENT = ["payment_intent.latest_charge"]
_WITH_CHARGE = ["latest_charge"]
_THIN = "v2.core.event"
# Stripe replays a stored 500 for the same idempotency key, so after this many we use a new key.
_SERVER_ERRORS_PER_KEY = 2


def _idempotency_key(action: str, subject: str, server_errors: int) -> stripe.RequestOptions:
    number = server_errors // _SERVER_ERRORS_PER_KEY
    return {"idempotency_key": f"holdfirst-{action}-{subject}" + (f"-{number}" if number else "")}


def _between(period: Period) -> dict[str, int]:
    return {"gte": int(period.start.timestamp()), "lte": int(period.end.timestamp())}


class StripeGateway:
    def __init__(self, connection: StripeConnection) -> None:
        self._stripe = connection
        self.set_up = StripeSetUp(connection)

    def create_session(self, body: dict[str, Any], key: str) -> NewSession:
        made = self._stripe.send(
            Ability.OPEN_PAGES, "post", "checkout/sessions", **body, idempotency_key=key
        )
        methods = tuple(made["payment_method_types"])
        return NewSession(made["id"], made["url"] or "", methods, made["amount_total"] or 0)

    def read_session(self, session_id: str) -> Reading:
        path = f"checkout/sessions/{quote_plus(session_id)}"
        return payloads.reading_from(
            self._stripe.send(Ability.READ_PAYMENTS, "get", path, expand=_WITH_PAYMENT)
        )

    def expire_session(self, session_id: str) -> None:
        with self._stripe.calling(Ability.OPEN_PAGES):
            self._stripe.api.checkout.sessions.expire(session_id)

    def read_intent(self, intent_id: str) -> Intent:
        with self._stripe.calling(Ability.READ_PAYMENTS):
            intent = self._stripe.api.payment_intents.retrieve(intent_id, {"expand": _WITH_CHARGE})
        return payloads.intent_from(intent.to_dict())

    def capture(self, intent_id: str, server_errors: int) -> Intent:
        path = f"payment_intents/{quote_plus(intent_id)}/capture"
        key = _idempotency_key("capture", intent_id, server_errors)
        return payloads.intent_from(
            self._stripe.send(Ability.CAPTURE, "post", path, expand=_WITH_CHARGE, **key)
        )

    def cancel(self, intent_id: str, server_errors: int) -> Intent:
        options = _idempotency_key("cancel", intent_id, server_errors)
        with self._stripe.calling(Ability.CAPTURE):
            intent = self._stripe.api.payment_intents.cancel(
                intent_id, {"expand": _WITH_CHARGE}, options
            )
        return payloads.intent_from(intent.to_dict())

    def refund(self, intent_id: str, amount: int, our_id: str, server_errors: int) -> RefundFact:
        with self._stripe.calling(Ability.REFUND):
            refund = self._stripe.api.refunds.create(
                {
                    "payment_intent": intent_id,
                    "amount": amount,
                    "metadata": {payloads.REFUND_KEY: our_id},
                },
                _idempotency_key("refund", f"{our_id}-{amount}", server_errors),
            )
        return payloads.refund_from(refund.to_dict())

    def refunds(self, intent_id: str) -> list[RefundFact]:
        with self._stripe.calling(Ability.REFUND):
            found = self._stripe.api.refunds.list({"payment_intent": intent_id, "limit": FULL_PAGE})
            return [payloads.refund_from(refund.to_dict()) for refund in found.auto_paging_iter()]

    def disputes(self, intent_id: str | None) -> list[DisputeFact]:
        """Oldest first. With no payment named, it pages through the whole account's."""
        params: DisputeListParams = {"limit": FULL_PAGE}
        if intent_id:
            params["payment_intent"] = intent_id
        with self._stripe.calling(Ability.READ_DISPUTES):
            found = self._stripe.api.disputes.list(params).auto_paging_iter()
            return [payloads.dispute_from(dispute.to_dict()) for dispute in found][::-1]

    def intents_of(self, shop_id: str) -> list[Intent]:
        """Every payment that this shop's pages have led to. It pages through the whole account."""
        with self._stripe.calling(Ability.READ_PAYMENTS):
            found = self._stripe.api.payment_intents.list(
                {"limit": FULL_PAGE, "expand": ["data.latest_charge"]}
            )
            intents = (intent.to_dict() for intent in found.auto_paging_iter())
            ours = (each for each in intents if payloads.shop_of(each) == shop_id)
            return [payloads.intent_from(each) for each in ours]

    def authorise_saved_card(self, body: dict[str, Any], key: str) -> Intent:
        """A decline raises UpstreamRefused, and leaves a payment in the customer's list."""
        request = body | {"expand": _WITH_CHARGE, "idempotency_key": key}
        return payloads.intent_from(
            self._stripe.send(Ability.CAPTURE, "post", "payment_intents", **request)
        )

    def latest_intents_of(self, customer: str) -> list[Intent]:
        """Newest first. It uses Stripe's list, since Stripe's search can miss a recent payment."""
        asked = {"customer": customer, "limit": FULL_PAGE, "expand": ["data.latest_charge"]}
        found = self._stripe.send(Ability.READ_PAYMENTS, "get", "payment_intents", **asked)
        return [payloads.intent_from(each) for each in found["data"]]

    def read_copy(self, customer: str) -> MembershipCopy | None:
        """None if Stripe no longer has that customer."""
        with ignoring_missing():
            found = self._stripe.send(
                Ability.KEEP_CARDS, "get", f"customers/{quote_plus(customer)}"
            )
            return None if found.get("deleted") else payloads.copy_from(found)
        return None

    def write_copy(self, customer: str, copy: MembershipCopy, email: str) -> None:
        path = f"customers/{quote_plus(customer)}"
        with ignoring_missing():
            self._stripe.send(
                Ability.KEEP_CARDS, "post", path, metadata=payloads.metadata_of(copy), email=email
            )

    def read_card_page(self, session_id: str) -> CardPage:
        path = f"checkout/sessions/{quote_plus(session_id)}"
        expand = ["setup_intent.payment_method"]
        with ignoring_missing():
            return payloads.card_page_from(
                self._stripe.send(Ability.KEEP_CARDS, "get", path, expand=expand)
            )
        return CardPage(None, None, None)

    def detach_card(self, card: str) -> None:
        try:
            with ignoring_missing():
                self._stripe.send(
                    Ability.KEEP_CARDS, "post", f"payment_methods/{quote_plus(card)}/detach"
                )
        except UpstreamRefused as error:
            if error.status != 400:  # 400 is Stripe's answer for a card that is not attached
                raise

    def calculate_tax(self, body: dict[str, Any]) -> Calculation:
        made = self._stripe.send(Ability.WORK_OUT_TAX, "post", "tax/calculations", **body)
        return payloads.calculation_from(made)

    def tax_of(self, session_id: str) -> StripeTax:
        """One call is enough, since a session has at most 100 line items."""
        path = f"checkout/sessions/{quote_plus(session_id)}/line_items"
        asked = {"limit": FULL_PAGE, "expand": ["data.taxes"]}
        return payloads.tax_from(
            self._stripe.send(Ability.READ_PAYMENTS, "get", path, **asked)["data"]
        )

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
        """The transactions of a period, or those in the payout with that id."""
        which = {"payout": of} if isinstance(of, str) else {"created": _between(of)}
        found = self._page(
            Ability.READ_BALANCE, "balance_transactions", after, expand=["data.source"], **which
        )
        return payloads.page_from(found, partial(payloads.transaction_from, shop_id))

    def _page(self, needs: Ability, path: str, after: str | None, **params: Any) -> dict[str, Any]:
        rest = {"starting_after": after} if after else {}
        return self._stripe.send(needs, "get", path, limit=FULL_PAGE, **rest, **params)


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
