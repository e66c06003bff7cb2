"""Calls to the seller's own app, signed as Standard Webhooks."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import requests
from standardwebhooks import Webhook

_TIMEOUT_SECONDS = 10


class AppError(Exception):
    """Its message never has the app's URL in it, since that may hold a secret."""


def post(url: str, secret: str, message_id: str, event: Mapping[str, Any]) -> None:
    # The receiver checks this against its own clock, so it is always the real time.
    body, sent_at = json.dumps(event), datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, sent_at, body),
    }
    try:
        with requests.post(
            url, body, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as answer:
            status = answer.status_code
    except requests.RequestException:
        raise AppError("Your app did not answer.") from None
    if not 200 <= status < 300:
        raise AppError(f"Your app answered {status}.")
