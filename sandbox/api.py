"""The routes of Stripe's API that the SDK calls."""

import socket
from collections.abc import Callable
from itertools import dropwhile
from operator import eq, ge, gt, le, lt
from urllib.parse import parse_qsl

import stripe
from flask import Blueprint, Response, request
from stripe import params as sdk
from stripe.params import checkout as sdk_checkout
from stripe.params import tax as sdk_tax
from stripe.params.v2.core import EventDestinationListParams

from sandbox import (
    balance,
    charges,
    customers,
    endpoints,
    intents,
    keys,
    params,
    refunds,
    sessions,
    taxes,
)
from sandbox.account import Account
from sandbox.errors import BadParameter
from sandbox.front_desk import AnswerLost, Call
from sandbox.listener import SOCKET
from sandbox.shapes import Json, blank, new_id
from sandbox.state import state

blueprint = Blueprint("api", __name__)

Work = Callable[..., Json]
_COMPARISONS = {"eq": eq, "gt": gt, "gte": ge, "lt": lt, "lte": le}


def route(method: str, rule: str, params_type: type, version: str = "v1") -> Callable[[Work], Work]:
    def register(work: Work) -> Work:
        def view(**ids: str) -> Response:
            return _serve(lambda account, given: work(account, given, **ids), params_type)

        blueprint.add_url_rule(f"/{version}{rule}", f"{method} {rule}", view, methods=[method])
        return work

    return register


def _serve(work: Work, params_type: type) -> Response:
    body = (request.get_data() if request.method == "POST" else request.query_string).decode()
    fields = parse_qsl(body, keep_blank_values=True)
    key = (request.authorization and request.authorization.token) or ""
    account = state().live_account if keys.is_live(key) else state().account
    expanded = [value for name, value in fields if name.startswith("expand[")]
    call = Call(
        request.method, request.path, body, request.headers.get("Idempotency-Key"), account.live
    )
    state().desk.calls.append(call)
    keys.check(account, key, request.method, request.path, expanded)

    def checked_work() -> Json:
        given = params.parse(fields, params_type)
        return account.expanded(work(account, given), given.get("expand", []))

    try:
        answer = state().desk.handle(call, checked_work)
    except AnswerLost:
        request.environ[SOCKET].shutdown(socket.SHUT_RDWR)
        return Response()
    response = Response(
        answer.body, answer.status, {"Request-Id": new_id("req")}, "application/json"
    )
    if answer.replayed:
        response.headers["Idempotent-Replayed"] = "true"
    if "lock_timeout" in answer.body and answer.status == 429:
        response.headers["Stripe-Should-Retry"] = "true"
    elif answer.status >= 500 and call.method == "POST":
        response.headers["Stripe-Should-Retry"] = "false"  # it would only be replayed
    return response


@route("POST", "/checkout/sessions", sdk_checkout.SessionCreateParams)
def create_session(account: Account, given: Json) -> Json:
    return sessions.create(account, given, request.host_url.rstrip("/"))


@route("GET", "/checkout/sessions/<session_id>", sdk_checkout.SessionRetrieveParams)
def read_session(account: Account, _given: Json, session_id: str) -> Json:
    return account.get("checkout.session", session_id)


@route("GET", "/checkout/sessions/<session_id>/line_items", sdk_checkout.SessionListLineItemsParams)
def list_line_items(account: Account, given: Json, session_id: str) -> Json:
    items = taxes.line_items(account, account.get("checkout.session", session_id))
    for item in items if "data.taxes" not in given.pop("expand", []) else ():
        del item["taxes"]
    limit = given.get("limit", 10)
    return {
        "object": "list",
        "url": request.path,
        "has_more": len(items) > limit,
        "data": items[:limit],
    }


@route("POST", "/checkout/sessions/<session_id>/expire", sdk_checkout.SessionExpireParams)
def expire_session(account: Account, _given: Json, session_id: str) -> Json:
    return sessions.expire(account, account.get("checkout.session", session_id))


@route("GET", "/customers/<customer_id>", sdk.CustomerRetrieveParams)
def read_customer(account: Account, _given: Json, customer_id: str) -> Json:
    return account.get("customer", customer_id)


@route("GET", "/payment_intents/<intent_id>", sdk.PaymentIntentRetrieveParams)
def read_intent(account: Account, _given: Json, intent_id: str) -> Json:
    return account.get("payment_intent", intent_id)


@route("POST", "/payment_intents/<intent_id>/capture", sdk.PaymentIntentCaptureParams)
def capture(account: Account, given: Json, intent_id: str) -> Json:
    intent = account.get("payment_intent", intent_id)
    return intents.capture(account, intent, given.get("amount_to_capture"))


@route("POST", "/payment_intents/<intent_id>/cancel", sdk.PaymentIntentCancelParams)
def cancel(account: Account, given: Json, intent_id: str) -> Json:
    intent = account.get("payment_intent", intent_id)
    return intents.cancel(account, intent, given.get("cancellation_reason"))


route("POST", "/payment_intents", sdk.PaymentIntentCreateParams)(charges.pay_without_a_page)
route("POST", "/customers", sdk.CustomerCreateParams)(customers.create)
route("POST", "/customers/<customer_id>", customers.UpdateParams)(customers.update)
route("DELETE", "/customers/<customer_id>", sdk.CustomerDeleteParams)(customers.delete)
route("POST", "/payment_methods/<method_id>/detach", sdk.PaymentMethodDetachParams)(
    customers.detach
)
route("POST", "/tax/calculations", sdk_tax.CalculationCreateParams)(taxes.calculate)
route("POST", "/refunds", sdk.RefundCreateParams)(refunds.create)


def _lister(kind: str) -> Work:
    def list_newest_first(account: Account, given: Json) -> Json:
        if not 1 <= (limit := given.get("limit", 10)) <= 100:
            raise BadParameter("limit", "limit must be from 1 to 100.")
        filters = {k: v for k, v in given.items() if k not in ("limit", "starting_after", "expand")}
        made, payout = filters.pop("created", {}), filters.pop("payout", None)
        if unsupported := filters.keys() - {"payment_intent", "charge", "status", "customer"}:
            raise BadParameter(min(unsupported), "The sandbox does not have this filter.")
        found = [item for item in reversed(account.all(kind)) if filters.items() <= item.items()]
        if "starting_after" in given:
            last = account.get(kind, given["starting_after"])
            found = list(dropwhile(lambda item: item is not last, found))[1:]
        for name, bound in made.items() if isinstance(made, dict) else [("eq", made)]:
            found = [item for item in found if _COMPARISONS[name](item["created"], bound)]
        if payout:
            inside = balance.paid_out_in(account, payout)
            found = [item for item in found if item["id"] in inside]
        paths = [path.removeprefix("data.") for path in given.pop("expand", [])]
        page = [account.expanded(item, paths) for item in found[:limit]]
        return {"object": "list", "url": request.path, "has_more": len(found) > limit, "data": page}

    return list_newest_first


route("GET", "/checkout/sessions", sdk_checkout.SessionListParams)(_lister("checkout.session"))
route("GET", "/payment_intents", sdk.PaymentIntentListParams)(_lister("payment_intent"))
route("GET", "/setup_intents", sdk.SetupIntentListParams)(_lister("setup_intent"))
route("GET", "/charges", sdk.ChargeListParams)(_lister("charge"))
route("GET", "/refunds", sdk.RefundListParams)(_lister("refund"))
route("GET", "/disputes", sdk.DisputeListParams)(_lister("dispute"))
route("GET", "/payouts", sdk.PayoutListParams)(_lister("payout"))
route("GET", "/balance_transactions", sdk.BalanceTransactionListParams)(
    _lister("balance_transaction")
)


@route("GET", "/webhook_endpoints", sdk.WebhookEndpointListParams)
def list_endpoints(account: Account, given: Json) -> Json:
    """An endpoint with thin payloads belongs to the second version of the API alone."""
    found = _lister("webhook_endpoint")(account, given)
    return found | {"data": []} if account.switches.thin_payloads else found


route("POST", "/webhook_endpoints", sdk.WebhookEndpointCreateParams)(endpoints.create)
route("DELETE", "/webhook_endpoints/<endpoint_id>", sdk.WebhookEndpointDeleteParams)(
    endpoints.delete
)


@route("GET", "/account", sdk.AccountRetrieveCurrentParams)
def read_account(account: Account, _given: Json) -> Json:
    enabled = account.switches.charges_enabled
    return blank(stripe.Account, id="acct_sandbox", object="account", charges_enabled=enabled)


@route("GET", "/core/event_destinations", EventDestinationListParams, "v2")
def list_destinations(account: Account, given: Json) -> Json:
    with_url = "webhook_endpoint.url" in given.get("include", [])
    destinations = [
        {
            "id": endpoint["id"],
            "object": "v2.core.event_destination",
            "status": endpoint["status"],
            "event_payload": "thin" if account.switches.thin_payloads else "snapshot",
            "webhook_endpoint": {"url": endpoint["url"] if with_url else None},
        }
        for endpoint in account.all("webhook_endpoint")
    ]
    return {"data": destinations, "next_page_url": None, "previous_page_url": None}
