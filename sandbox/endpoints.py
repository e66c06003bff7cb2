"""Webhook endpoints that are made through the API. Events go to the newest of their mode alone."""

import stripe

from sandbox.account import Account
from sandbox.courier import post_to
from sandbox.errors import ApiError
from sandbox.shapes import Json, new_id
from sandbox.state import state

_MOST = 16


def create(account: Account, given: Json) -> Json:
    if len(account.all("webhook_endpoint")) >= _MOST:
        raise ApiError(f"You have reached the maximum of {_MOST} webhook endpoints.")
    made = account.add(stripe.WebhookEndpoint, status="enabled", **given)
    courier, events = state().courier, given["enabled_events"]
    if courier.post is None:
        courier.post, courier.mode = post_to(given["url"]), "send"
    secret = new_id("whsec")
    if account.live:
        courier.live_secret = secret
    else:
        courier.secret = secret
    courier.deaf_modes.discard(account.live)
    account.switches.subscribed_events = None if "*" in events else events
    return made | {"secret": secret}


def delete(account: Account, _given: Json, endpoint_id: str) -> Json:
    del account.objects[account.get("webhook_endpoint", endpoint_id)["id"]]
    if not account.all("webhook_endpoint"):
        state().courier.deaf_modes.add(account.live)
    return {"id": endpoint_id, "object": "webhook_endpoint", "deleted": True}
