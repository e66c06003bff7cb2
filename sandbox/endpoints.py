"""Webhook endpoints that are made through the API. Events go to the newest alone."""

import stripe

from sandbox.account import Account
from sandbox.courier import post_to
from sandbox.errors import ApiError
from sandbox.shapes import Json, new_id
from sandbox.state import state

_MOST = 16


def of_mode(account: Account, *, live: bool) -> list[Json]:
    return [each for each in account.all("webhook_endpoint") if each["livemode"] == live]


def create(account: Account, given: Json, *, live: bool) -> Json:
    if len(of_mode(account, live=live)) >= _MOST:
        raise ApiError(f"You have reached the maximum of {_MOST} webhook endpoints.")
    made = account.add(stripe.WebhookEndpoint, status="enabled", livemode=live, **given)
    courier, events = state().courier, given["enabled_events"]
    if courier.post is None:
        courier.post, courier.mode = post_to(given["url"]), "send"
    courier.secret, account.sends_live_events = new_id("whsec"), live
    account.switches.subscribed_events = None if "*" in events else events
    return made | {"secret": courier.secret}


def delete(account: Account, _given: Json, endpoint_id: str) -> Json:
    del account.objects[account.get("webhook_endpoint", endpoint_id)["id"]]
    return {"id": endpoint_id, "object": "webhook_endpoint", "deleted": True}
